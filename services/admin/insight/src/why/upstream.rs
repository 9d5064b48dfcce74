//! Why a child has not run: what became of its parents' runs.

use jetjob_api::{Run, phrases};
use jetjob_messages::tr;

use super::case::Teller;

const RUNS_TOLD: usize = 10;

impl Teller<'_> {
    /// Returns the summary, if a parent has kept the job from running.
    pub fn upstream(&mut self) -> Option<String> {
        let (case, lang) = (self.case, self.lang);
        let (key, count) = (&case.key, case.upstream.len());
        let Some(last) = case.upstream.last() else {
            return case.has_hidden_upstream.then(|| {
                tr!(
                    lang,
                    "{key} runs when its parent succeeds, and a run that leads to it, in another app, did not.",
                    "{key} 在父任务成功后运行，而另一个应用中的上游运行没有成功。"
                )
            });
        };
        let describe = |teller: &Self, run: &Run| {
            let (app, job, outcome) = (&run.app, &run.job, phrases::outcome(lang, run));
            let time = teller.time(run.scheduled_at.unwrap_or(run.created_at));
            tr!(lang, "run of {app}/{job} for {time} {outcome}", "{app}/{job} 在 {time} 的运行{outcome}")
        };
        for run in case.upstream.iter().rev().take(RUNS_TOLD) {
            let text = describe(self, run);
            self.say(run.ended_at.unwrap_or(run.created_at), Some(run), tr!(lang, "The {text}.", "{text}。"));
        }
        let (id, last) = (last.id, describe(self, last));
        self.advice.push(tr!(
            lang,
            "It runs as soon as its parent succeeds. Look there next: `jetjob why {id}`",
            "父任务成功后它就会运行。请接着查看：`jetjob why {id}`"
        ));
        Some(tr!(
            lang,
            "{key} runs when its parent succeeds, and {count} of the runs that lead to it did not. Last, the {last}.",
            "{key} 在父任务成功后运行，而上游有 {count} 次运行没有成功。最近一次：{last}。"
        ))
    }
}
