use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// English, or Simplified Chinese.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lang {
    #[default]
    En,
    Zh,
}

jetjob_protocol::display_as_serialized!(Lang);

/// Formats the English or the Chinese string.
#[macro_export]
macro_rules! tr {
    ($lang:expr, $english:literal, $chinese:literal $(,)?) => {
        match $lang {
            $crate::Lang::En => format!($english),
            $crate::Lang::Zh => format!($chinese),
        }
    };
}
