/// Each owner sets its own, so it is no part of what makes two states equal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Local<T>(pub Option<T>);

impl<T> Default for Local<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> PartialEq for Local<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
