//! Sizes past which input is refused or visibly cut.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub const NAME_CHARS: usize = 64;
pub const HANDLER_BYTES: usize = 255;
/// A description, an owner or a note.
pub const TEXT_BYTES: usize = 4 * KIB;
pub const PARAMS_BYTES: usize = 64 * KIB;
pub const SCRIPT_BYTES: usize = 256 * KIB;
pub const REQUEST_BYTES: usize = 16 * MIB;
pub const RESULT_BYTES: usize = 16 * KIB;
/// Of one attempt of a step.
pub const OUTPUT_BYTES: usize = 64 * KIB;
pub const LOG_BYTES: usize = 16 * MIB;

/// A job as JSON. With the next limit, it keeps a grant inside one NATS message.
pub const ENCODED_JOB_BYTES: usize = 700 * KIB;
/// Params given by hand, as JSON.
pub const ENCODED_PARAMS_BYTES: usize = 160 * KIB;

pub const SHARDS: u16 = 1000;
pub const RETRIES: u16 = 100;
pub const MAX_WAITING: u32 = 10_000;
pub const CHILDREN: usize = 100;
pub const NEEDS: usize = 100;
pub const ALERT_CHANNELS: usize = 20;
/// Of one job.
pub const TAGS: usize = 20;
pub const TAG_CHARS: usize = 40;
/// Of one executor, job or step.
pub const LABELS: usize = 20;
/// Of one job or step.
pub const SECRETS: usize = 50;
pub const PARTITIONS: u16 = 256;
/// Slots of one executor.
pub const CONCURRENCY: usize = 10_000;

pub const PRIORITY: i8 = 100;
pub const POOL_KEY_BYTES: usize = 200;
/// A pool's `limit`, and the count in its `rate`.
pub const PERMITS: u32 = 1_000_000;
/// A calendar, a pool or a blackout, as JSON.
pub const ENCODED_RULE_BYTES: usize = 128 * KIB;
pub const CALENDAR_YEARS: i64 = 100;

pub const TASK_KEY_BYTES: usize = 200;
pub const TASK_PARAMS_BYTES: usize = 16 * KIB;
/// In one HTTP request.
pub const TASKS_AT_ONCE: usize = 10_000;
pub const CHECKPOINT_BYTES: usize = 16 * KIB;
/// That one executor declares.
pub const DECLARED_JOBS: usize = 200;
/// All of them, as JSON. Each heartbeat carries them.
pub const DECLARED_BYTES: usize = 128 * KIB;

pub const STEPS: usize = 1000;
/// Of one `for_each`.
pub const ITEMS: u16 = 10_000;
/// The shards and items of all steps of one run, those that were redone included.
pub const RUN_SHARDS: usize = 65_000;
/// All outputs of one run.
pub const RUN_OUTPUT_BYTES: usize = 16 * MIB;
/// Levels of lists and objects in an output.
pub const OUTPUT_DEPTH: usize = 64;
/// A step's inputs and its item, as sent. With the next limit, it keeps a step's grant inside one NATS message.
pub const INPUT_BYTES: usize = 512 * KIB;
/// A step's script and params, as JSON.
pub const ENCODED_STEP_BYTES: usize = 200 * KIB;
/// The message of an item's attempt. A run keeps thousands.
pub const ITEM_RESULT_BYTES: usize = KIB;
/// Approvals, resumes and marks of one run.
pub const ACTIONS: usize = 2000;

/// Missed ticks that `fire_all` makes up for. Older ones are skipped, on record.
pub const CATCH_UP_TICKS: usize = 1000;
/// Ticks of one job that may wait in backfills and catch-ups together.
pub const BACKLOG_TICKS: usize = 10_000;
/// Reruns of one job that may wait in line, and failures that one request takes.
pub const RERUNS: usize = 1000;

/// Items in one list on the wire.
pub const LIST_ITEMS: usize = 1000;
/// A list is closed once it is this large. A single item may be larger. Two lists fit a `max_payload` of 256 KiB.
pub const LIST_BYTES: usize = 96 * KIB;

/// Cuts `text` to at most `limit` bytes, ending in a mark that says so.
pub fn cut(text: &mut String, limit: usize) {
    if text.len() > limit {
        let mark = format!("… [cut from {} bytes]", text.len());
        text.truncate(text.floor_char_boundary(limit.saturating_sub(mark.len())));
        text.push_str(&mark);
        text.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cut_is_visible_and_keeps_characters_whole() {
        let mut text = "账".repeat(100);
        super::cut(&mut text, 64);
        assert_eq!(text, format!("{}… [cut from 300 bytes]", "账".repeat(13)));
        let once = text.clone();
        super::cut(&mut text, 64);
        assert_eq!(text, once);
    }
}
