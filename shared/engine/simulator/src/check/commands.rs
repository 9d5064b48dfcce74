//! What people asked for, and whether they were told the truth.

use jetjob_engine::command::{Answer, Command};
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use super::books::{Checker, CommandBook};
use super::rule::{Checked, require};
use crate::dice::Dice;

impl Checker {
    /// Returns the number that stands for its reply subject.
    pub fn command_stored(&mut self, partition: u16, command: &Command, copies: usize) -> usize {
        self.commands.push(CommandBook { partition, command: command.clone(), copies, is_refused: false });
        self.commands.len() - 1
    }

    pub fn command_answered(&mut self, number: usize, answer: &Answer) {
        if *answer == Answer::Needs(vec![None]) {
            return self.need_met(number);
        }
        let name = if let Answer::Refused(reason) = answer { reason.code.to_string() } else { "done".into() };
        self.tally.add("answer", name);
        self.commands[number].is_refused = matches!(answer, Answer::Refused(_));
        if *answer == Answer::Done && !self.has_lost_history {
            let checked = self.require_done(&self.commands[number]);
            self.judge(checked);
        }
    }

    fn require_done(&self, book: &CommandBook) -> Checked {
        let is_done = match &book.command {
            Command::Run { id, .. } | Command::Rerun { id, .. } => self.ids.contains(id),
            Command::Act { act, .. } => self.ids.contains(&act.id),
            Command::Dismiss { .. } | Command::Withdraw { .. } => true,
            Command::Kill { run, .. } => {
                self.runs.get(&(book.partition, *run)).is_some_and(|run| run.stop.is_some() || run.is_reopened)
            }
            _ => false,
        };
        require!(AnswersAreTrue, is_done, "{:?} is answered as done, and the journal does not have it", book.command);
        Ok(())
    }

    pub(super) fn require_not_refused(&self, run: Uuid) -> Checked {
        let mut refused = self.commands.iter().filter(|book| book.is_refused && book.copies == 1);
        let was_refused = refused.any(|book| matches!(book.command, Command::Run { id, .. } if id == run));
        require!(AnswersAreTrue, !was_refused, "run {run} is created after it was refused");
        Ok(())
    }

    pub(super) fn was_killed_by_force(&self, attempt: AttemptId) -> bool {
        let mut commands = self.commands.iter().filter(|book| book.partition == attempt.partition);
        commands.any(|book| matches!(book.command, Command::Kill { run, force: true, .. } if run == attempt.run))
    }

    /// A due time that someone might name: one that ran, one of the schedule's, or none at all.
    pub fn some_tick(&self, key: &JobKey, near: Timestamp, dice: &mut Dice) -> Timestamp {
        let book = self.jobs.get(key);
        let named = match dice.below(10) {
            0 => None,
            1..6 => book.and_then(|book| book.ran.keys().nth_back(dice.below(6)).copied()),
            _ => book.and_then(|book| book.ticks.as_ref()?.unbounded().next_after(near)),
        };
        named.unwrap_or(near)
    }

    /// One of the job's runs that had not ended, as far as the journal says.
    pub fn some_run(&self, key: &JobKey, dice: &mut Dice) -> Option<u64> {
        let open = &self.jobs.get(key)?.open;
        open.get(dice.pick(&[0, 0, 1])).or(open.first()).copied()
    }
}
