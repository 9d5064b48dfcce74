//! The world as the ownership machine sees it.
//!
//! The machine's future cannot hold the `Env`. So its partition fills in the [`Exchange`], polls the
//! future, and then carries out the [`Output`]s that it left there.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::Poll;

use bytes::Bytes;
use futures_util::{FutureExt, Stream, stream};
use jetjob_engine::journal::SnapshotRef;
use jetjob_engine::ownership::{self, Driver, End, Failure, Message, Notice, Progress, insist};
use jetjob_engine::{Append, Claim, Config, Effect, Now, Owner, Verdict};
use jetjob_protocol::{SmolStr, Timestamp};

use super::serving::{Next, Serving};
use crate::event::{Call, Reply};

pub enum Output {
    /// The answer comes back with this ID.
    Call(u32, Box<Call>),
    WakeIn(i64),
    Released(SmolStr),
    Note(&'static str),
    Claimed,
    /// The owner's own calls all have this ID.
    Lead(u32, Box<Owner>),
    CarryOut(Vec<Effect>),
    Ended,
}

#[derive(Default)]
pub struct Exchange {
    pub now: Now,
    pub is_ready: bool,
    pub is_skewed: bool,
    pub is_stopping: bool,
    /// It takes the owner for gone, rightly or not.
    pub misses_owner: bool,
    /// For the engine of the next owner.
    pub seed: u64,
    /// A call's ID, and its reply unless it timed out. It is here for one poll.
    pub answer: Option<(u32, Option<Reply>)>,
    pub releases: VecDeque<Bytes>,
    /// As last read or written.
    pub claim: Claim,
    pub claimed: Timestamp,
    pub serving: Option<Serving>,
    pub outputs: Vec<Output>,
    last_id: u32,
}

pub struct Model {
    pub name: SmolStr,
    pub config: Config,
    pub exchange: RefCell<Exchange>,
}

impl Model {
    fn output(&self, output: Output) {
        self.exchange.borrow_mut().outputs.push(output);
    }

    fn new_id(&self) -> u32 {
        let mut exchange = self.exchange.borrow_mut();
        exchange.last_id += 1;
        exchange.last_id
    }

    /// It needs no waker, since the machine is polled after every input.
    async fn wait_for<T>(&self, look: impl Fn(&mut Exchange) -> Option<T>) -> T {
        poll_fn(|_| look(&mut self.exchange.borrow_mut()).map_or(Poll::Pending, Poll::Ready)).await
    }

    async fn call(&self, call: Call) -> Result<Reply, Failure> {
        let id = self.new_id();
        self.output(Output::Call(id, Box::new(call)));
        let (_, reply) = self.wait_for(|exchange| exchange.answer.take_if(|(answered, _)| *answered == id)).await;
        reply.ok_or_else(|| Failure::Unanswered("no answer".into()))
    }

    async fn write(&self, call: Call) -> Result<u64, Failure> {
        if let Reply::Stored(sequence) = self.call(call).await? { Ok(sequence) } else { Err(Failure::Conflict) }
    }

    async fn read(&self, call: Call) -> Result<Vec<Message>, Failure> {
        let Reply::Messages(messages) = self.call(call).await? else { unreachable!("a read gives messages") };
        Ok(messages)
    }
}

impl Driver for Model {
    fn id(&self) -> &SmolStr {
        &self.name
    }

    fn signature(&self) -> SmolStr {
        self.name.clone()
    }

    fn config(&self) -> Config {
        Config { seed: self.exchange.borrow().seed, ..self.config.clone() }
    }

    fn report(&self, notice: Notice) {
        if let Notice::Ended(_) = notice {
            self.output(Output::Ended);
        }
        self.output(Output::Note(match notice {
            Notice::Claim(claim) => return self.exchange.borrow_mut().claim = claim.clone(),
            Notice::Failed(_) => "request failed",
            Notice::Judged(Verdict::Accepted(_)) => "append found stored",
            Notice::Judged(Verdict::Repeat) => "append repeated",
            Notice::Judged(Verdict::Deposed) => "deposed by the fence",
            Notice::Judged(Verdict::InDoubt) => "append in doubt",
            Notice::SnapshotUnusable(..) => "snapshot missing",
            Notice::ForeignMessage => "foreign message skipped",
            Notice::HistoryLost => "lost history found",
            Notice::Recovered { .. } => "took over",
            Notice::Ended(End::Deposed) => "ended: deposed",
            Notice::Ended(End::InDoubt) => "ended: in doubt",
            Notice::Ended(End::Stalled) => "ended: stalled",
            Notice::Ended(End::HandedOver(_)) => "ended: handed over",
            Notice::Ended(End::Stopped) => "ended: stopped",
            Notice::Ended(End::Fatal(cause)) => panic!("an admin cannot go on: {cause}"),
        }));
    }

    fn now(&self) -> Now {
        self.exchange.borrow().now
    }

    fn is_skewed(&self) -> bool {
        self.exchange.borrow().is_skewed
    }

    fn is_gone(&self, _admin: &str) -> bool {
        self.exchange.borrow().misses_owner
    }

    async fn ready(&self) -> anyhow::Result<()> {
        self.wait_for(|exchange| exchange.is_ready.then_some(Ok(()))).await
    }

    async fn stopping(&self) {
        self.wait_for(|exchange| exchange.is_stopping.then_some(())).await
    }

    async fn sleep(&self, ms: i64) {
        let until = self.now().mono + ms;
        self.output(Output::WakeIn(ms));
        self.wait_for(|exchange| (exchange.now.mono >= until).then_some(())).await
    }

    async fn aside<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T> {
        Ok(work())
    }

    async fn read_claim(&self, _known: u64) -> Result<(u64, Claim), Failure> {
        let Reply::Claim(revision, claim) = self.call(Call::ReadClaim).await? else { unreachable!("it is a claim") };
        Ok((revision, claim))
    }

    async fn write_claim(&self, claim: &Claim, revision: u64) -> Result<u64, Failure> {
        self.write(Call::SwapClaim { revision, claim: claim.clone() }).await
    }

    async fn announce_release(&self, to: &str) {
        self.output(Output::Released(to.into()));
    }

    async fn releases(&self) -> anyhow::Result<impl Stream<Item = Bytes>> {
        self.exchange.borrow_mut().releases.clear();
        let next = || self.exchange.borrow_mut().releases.pop_front();
        Ok(stream::poll_fn(move |_| next().map_or(Poll::Pending, |to| Poll::Ready(Some(to)))))
    }

    async fn write_journal(&self, expected: u64, bytes: Bytes) -> Result<u64, Failure> {
        self.write(Call::Append(Append { expected, bytes: bytes.into() })).await
    }

    async fn last_message(&self) -> Result<Option<Message>, Failure> {
        Ok(self.read(Call::ReadLast).await?.pop())
    }

    fn read_journal(&self, after: u64) -> impl Stream<Item = Message> {
        insist(self, move || self.read(Call::ReadJournal { after })).map(stream::iter).flatten_stream()
    }

    async fn read_snapshot(&self, snapshot: SnapshotRef) -> Result<Option<Vec<u8>>, Failure> {
        let found = self.read(Call::ReadSnapshot(snapshot)).await?.pop();
        self.output(Output::Note(if found.is_some() { "snapshot loaded" } else { "snapshot not found" }));
        Ok(found.map(|message| message.bytes.into()))
    }

    fn handle_claimed(&self, through: Timestamp) {
        self.exchange.borrow_mut().claimed = through;
        self.output(Output::Claimed);
    }

    async fn lead(&self, owner: Owner, progress: &Progress) -> End {
        progress.rest(&owner);
        self.output(Output::Lead(self.new_id(), Box::new(owner)));
        loop {
            let (position, append) = match self.wait_for(|exchange| exchange.serving.as_mut()?.next.take()).await {
                Next::Append(position, append) => (position, append),
                Next::Leave(end) => return end,
            };
            progress.step(self.now());
            let sequence = match ownership::append(self, position, append).await {
                Ok(sequence) => sequence,
                Err(end) => return end,
            };
            let exchange = &mut *self.exchange.borrow_mut();
            let owner = &mut exchange.serving.as_mut().expect("it gave the append").owner;
            exchange.outputs.push(Output::CarryOut(owner.handle_accepted(sequence)));
            progress.rest(owner);
        }
    }
}
