//! Several notices as one text.

use jetjob_api::Notice;
use jetjob_messages::{Lang, tr};
use jetjob_protocol::limits::cut;

/// Room for the line that counts those left out.
const TAIL_BYTES: usize = 100;

pub fn subject(notices: &[Notice], lang: Lang) -> String {
    let first = notices.first().map_or("", |notice| &notice.title);
    match notices.len().saturating_sub(1) {
        0 => first.into(),
        more => tr!(lang, "{first} (and {more} more)", "{first}（另有 {more} 条）"),
    }
}

/// At most `limit` bytes: whole notices while they fit, then titles, then a count. `escape` makes text inert.
pub fn text(notices: &[Notice], lang: Lang, limit: usize, escape: impl Fn(&str) -> String) -> String {
    let (mut text, room) = (String::new(), limit - TAIL_BYTES);
    for (place, Notice { title, why, link, .. }) in notices.iter().enumerate() {
        let mut why = escape(why);
        cut(&mut why, room.saturating_sub(title.len() + link.len() + 4));
        let whole = format!("{title}\n{why}\n{link}\n\n");
        // Titles say more for their size, so those of the next few keep their room.
        let reserved: usize = notices[place + 1..].iter().take(8).map(|later| later.title.len() + 1).sum();
        if place == 0 || text.len() + whole.len() + reserved <= room {
            text += &whole;
        } else if text.len() + title.len() < room {
            text += &format!("{title}\n");
        } else {
            let more = notices.len() - place;
            text +=
                &tr!(lang, "… and {more} more: see `jetjob alert list`", "……另有 {more} 条，见 `jetjob alert list`");
            break;
        }
    }
    text.trim_end().into()
}

#[cfg(test)]
mod tests {
    use jetjob_protocol::Timestamp;

    use super::*;
    use crate::channel::test_notice;

    #[test]
    fn a_storm_fits_the_smallest_limit_and_says_what_it_left_out() {
        let notice = |number: usize| Notice {
            why: "账".repeat(400),
            ..test_notice(&format!("c{number}"), "https://example.com", Lang::Zh, Timestamp(0))
        };
        let text = text(&Vec::from_iter((0..100).map(notice)), Lang::En, 2048, str::to_owned);
        let shown = text.matches("[jetjob]").count();
        assert!(text.len() <= 2048 && shown > 5 && text.contains("https://example.com/"), "{text}");
        assert!(text.contains(&format!("and {} more", 100 - shown)), "{text}");
    }
}
