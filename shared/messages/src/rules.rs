//! The reasons that calendars, blackouts, labels, secrets and pools give, with their text. The journal stores these names.

use chrono::Datelike;
use jetjob_job::{Calendar, Date, Fate, Rate};
use jetjob_protocol::{JobKey, Labels, SmolStr, Timestamp};
use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::lang::Lang;
use crate::text::{quote, some_of};
use crate::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleWhy {
    // Why ticks were skipped.
    Holiday {
        calendar: SmolStr,
        date: Date,
        name: Option<String>,
        moved_to: Option<Date>,
    },
    /// A change of the calendar would have made the tick run a second time.
    RanBefore {
        calendar: SmolStr,
        on: Date,
    },
    /// `covers` is absent if there is no such calendar.
    CalendarEnded {
        calendar: SmolStr,
        covers: Option<(Date, Date)>,
    },
    CalendarChanged {
        calendar: SmolStr,
    },
    Shadow,
    /// Also why a run waits.
    Blackout {
        name: SmolStr,
        reason: String,
        until: Timestamp,
    },

    // Why a run waits.
    LacksLabels {
        app: SmolStr,
        wanted: Labels,
        closest: SmolStr,
        lacks: Labels,
    },
    Reserved {
        executor: SmolStr,
        unnamed: Labels,
    },
    OnlyCanaries {
        app: SmolStr,
        labels: Labels,
    },
    NoneReadsSecrets {
        app: SmolStr,
        handler: SmolStr,
    },
    /// `state` is absent until the pool's owner has been asked.
    Pool {
        pool: SmolStr,
        key: SmolStr,
        state: Option<Box<PoolShortage>>,
    },
}

/// What a pool lacks, for one key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PoolShortage {
    NoSuchPool,
    /// With the first few jobs that hold permits.
    Limit {
        limit: u32,
        holders: Vec<JobKey>,
    },
    Rate {
        rate: Rate,
        next_at: Option<Timestamp>,
    },
}

impl RuleWhy {
    /// Why a tick on this date gets no run under the calendar of this name. `None` if it gets one.
    pub fn of_fate(fate: Fate, (name, known): (&SmolStr, Option<&Calendar>), date: Date) -> Option<Self> {
        let (calendar, name) = (name.clone(), known.and_then(|known| known.names.get(&date).cloned()));
        Some(match fate {
            Fate::Runs => return None,
            Fate::Lost => Self::CalendarChanged { calendar },
            Fate::Unknown => Self::CalendarEnded { calendar, covers: known.map(|known| (known.from, known.through)) },
            Fate::Moved(day) if known.is_some_and(|known| known.works(date)) => {
                Self::RanBefore { calendar, on: Date::of_day(day) }
            }
            Fate::Moved(day) => Self::Holiday { calendar, date, name, moved_to: Some(Date::of_day(day)) },
            Fate::Holiday => Self::Holiday { calendar, date, name, moved_to: None },
        })
    }

    pub fn code(&self) -> Code {
        match self {
            Self::Holiday { .. } | Self::RanBefore { .. } => Code::Holiday,
            Self::CalendarEnded { .. } => Code::CalendarEnded,
            Self::CalendarChanged { .. } => Code::CalendarChanged,
            Self::Shadow => Code::Shadow,
            Self::Blackout { .. } => Code::Blackout,
            Self::LacksLabels { .. } | Self::Reserved { .. } | Self::OnlyCanaries { .. } => Code::NoLabel,
            Self::NoneReadsSecrets { .. } => Code::NoExecutor,
            Self::Pool { .. } => Code::Pool,
        }
    }

    pub fn text(&self, lang: Lang) -> String {
        match self {
            Self::Holiday { calendar, date, name, moved_to } => {
                let name = name.as_deref().map_or_else(|| weekday(lang, *date), quote);
                let moved = moved_to.map(|day| tr!(lang, ", so the tick moves to {day}", "，触发改到 {day}"));
                let moved = moved.unwrap_or_default();
                tr!(
                    lang,
                    "{date} ({name}) is a day off in the calendar {calendar}{moved}",
                    "{date}（{name}）在日历 {calendar} 中是休息日{moved}"
                )
            }
            Self::RanBefore { calendar, on } => tr!(
                lang,
                "the tick belongs to {on}, where the calendar {calendar} had put it before it was changed",
                "该触发属于 {on}：日历 {calendar} 修改之前把它排在了那一天"
            ),
            Self::CalendarEnded { calendar, covers: Some((from, through)) } => tr!(
                lang,
                "the calendar {calendar} covers only {from} to {through}, and other days are not guessed",
                "日历 {calendar} 只覆盖 {from} 至 {through}，其他日期不作猜测"
            ),
            Self::CalendarEnded { calendar, covers: None } => {
                tr!(lang, "there is no calendar {calendar}", "日历 {calendar} 不存在")
            }
            Self::CalendarChanged { calendar } => tr!(
                lang,
                "a change of the calendar {calendar} moved the tick to a time that had passed",
                "日历 {calendar} 的修改把该触发移到了已经过去的时间"
            ),
            Self::Shadow => tr!(
                lang,
                "the job is in shadow, so another scheduler runs this tick",
                "任务处于影子模式，该触发由另一个调度器执行"
            ),
            Self::Blackout { name, reason, until } => {
                let reason = quote(reason);
                tr!(lang, "the blackout {name}, until {until}: {reason}", "封网窗口 {name}，直到 {until}：{reason}")
            }
            Self::LacksLabels { app, wanted, closest, lacks } => tr!(
                lang,
                "no online executor of app {app} has the labels {wanted}; {closest} comes closest, and lacks {lacks}",
                "应用 {app} 的在线执行器都不具备标签 {wanted}；最接近的是 {closest}，它缺少 {lacks}"
            ),
            Self::Reserved { executor, unnamed } => tr!(
                lang,
                "only reserved executors fit; {executor} comes closest, and takes only work whose labels have {unnamed}",
                "只有专用执行器符合；最接近的是 {executor}，它只接收标签中含 {unnamed} 的工作"
            ),
            Self::OnlyCanaries { app, labels } => tr!(
                lang,
                "this run is not in the canary's share, and every executor of app {app} that fits has {labels}; \
                 remove `canary` if the rollout is done",
                "本次运行不在灰度份额内，而应用 {app} 中符合的执行器都带有 {labels}；如已发布完成，请去掉 `canary`"
            ),
            Self::NoneReadsSecrets { app, handler } => tr!(
                lang,
                "it names `secrets`, which only a current `jetjob executor` reads, and no such executor of app {app} \
                 has the handler {handler}",
                "它指定了 `secrets`，只有新版的 `jetjob executor` 能读取密钥，而应用 {app} 中没有具备处理器 {handler} 的此类执行器"
            ),
            Self::Pool { pool, key, state } => {
                let key = Some(quote(key)).filter(|key| !key.is_empty());
                let key = key.map(|key| tr!(lang, " for the key {key}", "（键 {key}）")).unwrap_or_default();
                let state = state.as_ref().map(|state| state.text(lang)).unwrap_or_default();
                tr!(lang, "it needs a permit of the pool {pool}{key}{state}", "它需要资源池 {pool} 的许可{key}{state}")
            }
        }
    }
}

impl PoolShortage {
    fn text(&self, lang: Lang) -> String {
        match self {
            Self::NoSuchPool => tr!(lang, ", and there is no such pool", "，但该资源池不存在"),
            Self::Limit { limit, holders } if holders.is_empty() => {
                tr!(lang, "; its limit is {limit}", "；其上限为 {limit}")
            }
            Self::Limit { limit, holders } => {
                let holders = some_of(lang, &Vec::from_iter(holders.iter().map(JobKey::as_str)));
                tr!(
                    lang,
                    "; its limit is {limit}, and it is held by {holders}",
                    "；其上限为 {limit}，持有者是 {holders}"
                )
            }
            Self::Rate { rate, next_at: Some(at) } => {
                tr!(lang, "; its rate of {rate} is used up until {at}", "；其速率 {rate} 已用完，直到 {at}")
            }
            Self::Rate { rate, .. } => tr!(lang, "; its rate of {rate} is used up", "；其速率 {rate} 已用完"),
        }
    }
}

fn weekday(lang: Lang, Date(date): Date) -> String {
    let (english, chinese) = (date.format("%A"), ["一", "二", "三", "四", "五", "六", "日"][date.weekday() as usize]);
    tr!(lang, "a {english}", "星期{chinese}")
}
