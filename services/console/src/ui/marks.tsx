import type { ReactNode } from "react";
import { lookOf, type Run, type Schema } from "../api/client";
import { useNow } from "../lib/hooks";
import { jobLink, link, runLink } from "../lib/router";
import { LOOKS } from "../text/codes";
import { dateTime, duration, type Moment, relative, shortTime } from "../text/format";
import { word } from "../text/t";
import { Icon } from "./Icon";

export function Status({ status, reason }: Pick<Run, "status" | "reason">) {
  const look = lookOf({ status, reason });
  return (
    <span className={`status tone-${look}`}>
      <Icon name={status} />
      {word(LOOKS, look)}
    </span>
  );
}

export function Badge({ tone = "plain", children }: { tone?: string; children: ReactNode }) {
  return <span className={`badge tone-${tone}`}>{children}</span>;
}

export function Reason({ reason }: { reason: Schema["Reason"] }) {
  return <span title={reason.message}>{reason.message}</span>;
}

export function Time({ at }: { at: Moment }) {
  return <time title={dateTime(at)}>{shortTime(at)}</time>;
}

export function Relative({ at }: { at: Moment }) {
  return <time title={dateTime(at)}>{relative(at, useNow())}</time>;
}

/** Counts on while there is no end. */
export function Elapsed({ from, to }: { from: string; to: string | null | undefined }) {
  return to ? duration(Date.parse(to) - Date.parse(from)) : <Since from={from} />;
}

function Since({ from }: { from: string }) {
  return duration(Math.floor((useNow() - Date.parse(from)) / 1000) * 1000);
}

export function JobName({ jobKey, href = jobLink(jobKey) }: { jobKey: string; href?: string }) {
  const [app, name] = jobKey.split("/");
  return (
    <a className="job-name" href={href}>
      <span>{app}/</span>
      {name}
    </a>
  );
}

export function RunId({ id }: { id: string }) {
  return (
    <a className="mono" href={runLink(id)} title={id}>
      {id.slice(0, 8)}
    </a>
  );
}

/** Leads to the runs that were on this executor, or that this user or token asked for. */
export function RunsOf({ filter, name }: { filter: "executor" | "by"; name: string }) {
  return (
    <a className="runs-of" href={link("/runs", { [filter]: name })}>
      {name}
    </a>
  );
}

/** Each leads to the jobs that have it. */
export function Tags({ tags }: { tags: string[] }) {
  return (
    <div className="chips">
      {tags.map((tag) => (
        <a key={tag} className="badge tone-plain" href={link("/jobs", { tag })}>
          {tag}
        </a>
      ))}
    </div>
  );
}

export function Labels({ labels }: { labels: Schema["Labels"] }) {
  if (Object.keys(labels).length === 0) return null;
  return (
    <div className="chips">
      {Object.entries(labels).map(([name, value]) => (
        <code key={name}>{`${name}=${value}`}</code>
      ))}
    </div>
  );
}

export function Meter({ share, text }: { share: number; text: string }) {
  return (
    <span className="meter">
      <i>
        <i style={{ width: `${Math.min(100, share * 100)}%` }} />
      </i>
      {text}
    </span>
  );
}
