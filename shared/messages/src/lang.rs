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

impl Lang {
    /// The one that an `Accept-Language` header prefers. English, if it names neither.
    pub fn from_accept_language(header: &str) -> Self {
        let weighted = header.split(',').filter_map(|range| {
            let range = range.to_ascii_lowercase();
            let mut parts = range.split(';').map(str::trim);
            let lang = match parts.next()?.split('-').next()? {
                "zh" => Self::Zh,
                "en" | "*" => Self::En,
                _ => return None,
            };
            let weight: f32 = parts.find_map(|part| part.strip_prefix("q=")).map_or(Ok(1.0), str::parse).ok()?;
            (weight > 0.0).then_some((lang, weight))
        });
        weighted.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(Self::En, |(lang, _)| lang)
    }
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

#[cfg(test)]
mod tests {
    use super::Lang;

    #[test]
    fn the_highest_weight_wins_and_then_the_first() {
        for header in ["zh", "ZH-Hans-CN", "zh-CN,zh;q=0.9,en;q=0.8", "fr, en;q=0.3, zh ; Q=0.5", "zh,en", "zh,*"] {
            assert_eq!(Lang::from_accept_language(header), Lang::Zh, "{header}");
        }
        for header in ["", "*", "fr", "en-GB,zh", "zh;q=0.5,en", "zh;q=0", "zh;q=much", "zh;q=NaN", "zha", ";,;"] {
            assert_eq!(Lang::from_accept_language(header), Lang::En, "{header}");
        }
    }
}
