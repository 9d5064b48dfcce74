//! Asks the admin that keeps a slice of the runs, be it this one or another.
//!
//! A *question* is a function that is run where its slice is. Between admins it goes by its name, with JSON in and out.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all, try_join_all};
use futures_util::{FutureExt, StreamExt};
use jetjob_jetstream::{RETRY_PAUSE, StoreError, subjects, to_json};
use jetjob_protocol::JobKey;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};
use tracing::{debug, error, info};

use crate::index::{Index, IndexError};
use crate::progress::{Source, Standing};
use crate::slice::Slice;

/// Longer than catching up and a query together.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const MOST_AT_ONCE: usize = 64;

/// What can go between admins.
pub trait Plain: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Plain for T {}

pub trait Question<I: Plain, O: Plain>: Copy + Send + Sync + 'static {
    fn answer(self, index: Index, input: I) -> impl Future<Output = Result<O, IndexError>> + Send;

    fn name(self) -> &'static str {
        std::any::type_name::<Self>().rsplit("::").next().unwrap_or_default()
    }
}

impl<I: Plain, O: Plain, F, Q> Question<I, O> for Q
where
    F: Future<Output = Result<O, IndexError>> + Send,
    Q: Fn(Index, I) -> F + Copy + Send + Sync + 'static,
{
    fn answer(self, index: Index, input: I) -> impl Future<Output = Result<O, IndexError>> + Send {
        self(index, input)
    }
}

/// With whether that index is still loading.
type Reply<O> = (Result<O, String>, bool);
type Answerer = Box<dyn Fn(Index, Bytes) -> BoxFuture<'static, Bytes> + Send + Sync>;

/// All that other admins may ask.
#[derive(Default)]
pub struct Questions(BTreeMap<&'static str, Answerer>);

impl Questions {
    pub fn with<I: Plain, O: Plain>(mut self, question: impl Question<I, O>) -> Self {
        let answer = move |index: Index, input: Bytes| async move {
            let answer = async {
                let input = serde_json::from_slice(&input)?;
                // The asker may have seen more, in its own index or in that of this slice's other admin.
                tokio::try_join!(index.catch_up(Source::Journal), index.catch_up(Source::Jobs))?;
                anyhow::Ok(question.answer(index.clone(), input).await?)
            };
            let reply: Reply<O> = (answer.await.map_err(|cause| cause.to_string()), index.is_loading());
            to_json(&reply)
        };
        let earlier = self.0.insert(question.name(), Box::new(move |index, input| answer(index, input).boxed()));
        assert!(earlier.is_none(), "two questions are named {}", question.name());
        self
    }

    pub fn names(&self) -> BTreeSet<&'static str> {
        self.0.keys().copied().collect()
    }
}

pub async fn answer_questions(index: Index, questions: Questions) {
    let store = &index.store;
    let answer = async |request: async_nats::Message| {
        let name = request.subject.rsplit('.').next().unwrap_or_default();
        let reply = match questions.0.get(name) {
            Some(answerer) => answerer(index.clone(), request.payload),
            None => async { to_json(&(Err::<(), _>("it is of another version"), false)) }.boxed(),
        };
        if let Some(to) = request.reply
            && let Err(cause) = store.reply_long(&to, reply).await
        {
            debug!("answering {name}: {cause}");
        }
    };
    loop {
        // While it is not built, or has failed, the slice's other admin does better.
        index.until_built(true).await;
        if let Ok(requests) = store.share(subjects::index(index.slice, "*")).await {
            requests.take_until(index.until_built(false)).for_each_concurrent(MOST_AT_ONCE, &answer).await;
        }
        sleep(RETRY_PAUSE).await;
    }
}

impl Index {
    pub fn slice_of(&self, job: &JobKey) -> Slice {
        self.slice.with(self.cluster.partition_of(&self.names().id_of(job)))
    }

    /// Those that no admin has answered for, the last time that this one asked. It asks every few seconds.
    pub fn absent_slices(&self) -> Vec<Slice> {
        self.others.lock().iter().filter(|(_, it)| **it == Standing::Absent).map(|(slice, _)| *slice).collect()
    }

    /// Whether some slice has only the recent runs so far.
    pub fn is_any_loading(&self) -> bool {
        self.is_loading() || self.others.lock().values().any(|it| *it == Standing::Loading)
    }

    pub async fn ask_slice<I: Plain, O: Plain>(
        &self,
        slice: Slice,
        question: impl Question<I, O>,
        input: I,
    ) -> Result<O, IndexError> {
        debug_assert!(self.questions.contains(question.name()), "{} is not listed", question.name());
        if slice == self.slice {
            return question.answer(self.clone(), input).await;
        }
        let reply = self.request(slice, question.name(), to_json(&input)).await?;
        let (answer, is_loading): Reply<O> =
            serde_json::from_slice(&reply).map_err(|cause| IndexError::Other(slice, cause.to_string()))?;
        self.note(slice, if is_loading { Standing::Loading } else { Standing::Whole });
        answer.map_err(|cause| IndexError::Other(slice, cause))
    }

    async fn request(&self, slice: Slice, name: &str, input: Bytes) -> Result<Vec<u8>, IndexError> {
        let reply = timeout(ANSWER_WITHIN, self.store.request_long(subjects::index(slice, name), input)).await;
        reply.unwrap_or(Err(StoreError::NoAnswer)).map_err(|cause| match cause {
            StoreError::NoResponders => {
                self.note(slice, Standing::Absent);
                IndexError::Absent(slice)
            }
            other => IndexError::Other(slice, other.to_string()),
        })
    }

    fn note(&self, slice: Slice, standing: Standing) {
        match (self.others.lock().insert(slice, standing) == Some(Standing::Absent), standing == Standing::Absent) {
            (false, true) => error!("{}", IndexError::Absent(slice)),
            (true, false) => info!("an admin with --slice {slice} answers"),
            _ => {}
        }
    }

    pub async fn ask_about<I: Plain, O: Plain>(
        &self,
        job: &JobKey,
        question: impl Question<I, O>,
        input: I,
    ) -> Result<O, IndexError> {
        self.ask_slice(self.slice_of(job), question, input).await
    }

    /// In the order of the slices.
    pub async fn try_each<I: Plain + Clone, O: Plain>(
        &self,
        question: impl Question<I, O>,
        input: I,
    ) -> Vec<Result<O, IndexError>> {
        join_all(self.slice.all().map(move |slice| self.ask_slice(slice, question, input.clone()))).await
    }

    pub async fn ask_each<I: Plain + Clone, O: Plain>(
        &self,
        question: impl Question<I, O>,
        input: I,
    ) -> Result<Vec<O>, IndexError> {
        self.try_each(question, input).await.into_iter().collect()
    }

    /// Each slice gets the items about its jobs, and gives one answer for each. They are returned in the items' order.
    pub async fn ask_about_each<I: Plain, O: Plain>(
        &self,
        question: impl Question<Vec<I>, Vec<O>>,
        items: Vec<I>,
        job_of: fn(&I) -> &JobKey,
    ) -> Result<Vec<O>, IndexError> {
        let mut lists = BTreeMap::<Slice, (Vec<usize>, Vec<I>)>::new();
        for (place, item) in items.into_iter().enumerate() {
            lists.entry(self.slice_of(job_of(&item))).or_default().extend([(place, item)]);
        }
        let ask = |(slice, (places, items)): (Slice, (Vec<usize>, Vec<I>))| async move {
            Ok::<_, IndexError>(places.into_iter().zip(self.ask_slice(slice, question, items).await?))
        };
        let answers = try_join_all(lists.into_iter().map(ask)).await?;
        Ok(BTreeMap::from_iter(answers.into_iter().flatten()).into_values().collect())
    }
}
