use jetjob_protocol::SmolStr;
use uuid::Uuid;

#[derive(Clone)]
pub struct AdminId {
    /// Unique to this process.
    pub id: SmolStr,
    pub host: String,
}

impl AdminId {
    pub fn make() -> anyhow::Result<Self> {
        let host = nix::unistd::gethostname()?.to_string_lossy().into_owned();
        Ok(Self { id: Uuid::new_v4().simple().to_string()[..12].into(), host })
    }

    /// How the journal names this admin.
    pub fn signature(&self) -> SmolStr {
        format!("{}@{}", self.id, self.host).into()
    }

    /// How NATS names one of its connections.
    pub fn connection_name(&self, purpose: &str) -> String {
        format!("jetjob admin {} {purpose}", self.id)
    }
}
