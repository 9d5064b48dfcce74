import { type ReactNode, useId } from "react";

interface PageProps {
  title: string;
  /** Links to the pages above this one. */
  trail?: [text: string, href: string][];
  badge?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, trail, badge, about, actions, children }: PageProps) {
  return (
    <div className="page">
      <title>{`${title} · jetjob`}</title>
      <header className="page-head">
        <div>
          {trail && (
            <div className="trail">
              {trail.map(([text, href]) => (
                <a key={href} href={href}>
                  {text}
                </a>
              ))}
            </div>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p className="about">{about}</p>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  badge?: ReactNode;
  actions?: ReactNode;
  /** For tables and lists, which reach the card's edges. */
  flush?: boolean;
  children: ReactNode;
}

export function Card({ title, badge, actions, flush, children }: CardProps) {
  const id = useId();
  return (
    <section className="card" tabIndex={-1} aria-labelledby={title && id}>
      {title && (
        <header>
          <div className="row">
            <h2 id={id}>{title}</h2>
            {badge}
          </div>
          <div className="row">{actions}</div>
        </header>
      )}
      <div className={flush ? "flush" : "padded"}>{children}</div>
    </section>
  );
}

/** Named values. Those with no value are left out. */
export function Facts({
  look = "facts",
  items,
}: {
  look?: "facts" | "figures" | "pairs";
  items: [string, ReactNode][];
}) {
  const given = items.filter(([, value]) => value || value === 0);
  return (
    <dl className={look}>
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
