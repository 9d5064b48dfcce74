//! The web console's files. There are none if npm could not build them.

use include_dir::{Dir, File, include_dir};

static FILES: Dir = include_dir!("$OUT_DIR/dist");

pub fn file(path: &str) -> Option<&'static [u8]> {
    FILES.get_file(path).map(File::contents)
}
