use jetjob_api::OpenAlert;

use super::values::Language;
use crate::client::Api;
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    api: Api,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the alerts that are open
    List(Language),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let Action::List(language) = self.action;
        let lang = language.lang.to_string();
        let notices: Vec<OpenAlert> = self.api.client()?.list("alerts", &[("lang", Some(&lang))], usize::MAX).await?;
        if self.api.json {
            return output::json(&notices);
        }
        if notices.is_empty() {
            output::note(language.pick("no open alerts", "没有未解除的告警"));
        }
        for (index, OpenAlert { notice, awaits_calm }) in notices.iter().enumerate() {
            if index > 0 {
                output::line("")?;
            }
            output::line(&notice.title)?;
            let calm = language.pick("well again; it ends if that lasts", "已恢复，保持稳定后解除");
            output::facts([
                (language.pick("  now", "  现状"), output::or_empty(awaits_calm.then_some(calm))),
                (language.pick("  why", "  原因"), notice.why.clone()),
                (language.pick("  since", "  开始"), output::whole_seconds(notice.since).to_string()),
                (language.pick("  count", "  次数"), output::or_empty((notice.count > 1).then_some(notice.count))),
                (language.pick("  link", "  链接"), notice.link.clone()),
            ])?;
        }
        Ok(())
    }
}
