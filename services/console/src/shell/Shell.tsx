import { Suspense, use, useEffect, useRef, useState } from "react";
import { isUnavailable, send } from "../api/client";
import { useGet } from "../api/hooks";
import { EVERY_APP, MeContext, useCan } from "../api/roles";
import { useScrollMemory } from "../lib/place";
import { language, theme } from "../lib/preferences";
import { useLocation } from "../lib/router";
import { useStore } from "../lib/store";
import { PasswordDialog } from "../pages/access/PasswordDialog";
import { viewerZone } from "../text/format";
import { isChinese, t } from "../text/t";
import { ActionButton } from "../ui/ActionButton";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { Icon, type IconName } from "../ui/Icon";
import { Loading } from "../ui/states";
import { Boundary } from "./Boundary";
import logo from "./logo.svg";
import { Routes } from "./Routes";

export function Brand() {
  return (
    <a className="brand" href="#/">
      <img src={logo} alt="" />
      jetjob
    </a>
  );
}

export function Preferences() {
  const isDark = useStore(theme) === "dark";
  return (
    <>
      <Button look="quiet" onClick={() => language.set(isChinese() ? "en" : "zh")}>
        {isChinese() ? "English" : "中文"}
      </Button>
      <Button
        look="quiet"
        icon={isDark ? "sun" : "moon"}
        label={isDark ? t("Light theme") : t("Dark theme")}
        onClick={() => theme.set(isDark ? "light" : "dark")}
      />
    </>
  );
}

function Navigation() {
  const can = useCan();
  const hasComparisons = Boolean(useGet("/comparisons", {}, { everyMs: 300_000 }).data?.items.length);
  const section = useLocation().path.split("/")[1];
  const item = (path: string, icon: IconName, text: string) => (
    <a href={`#/${path}`} aria-current={path === section ? "page" : undefined}>
      <Icon name={icon} />
      {text}
    </a>
  );
  return (
    <nav aria-label={t("Menu")}>
      {item("", "overview", t("Overview"))}
      {item("jobs", "jobs", t("Jobs"))}
      {item("runs", "runs", t("Runs"))}
      {item("executors", "executors", t("Executors"))}
      {item("alerts", "alerts", t("Alerts"))}
      <hr />
      {item("calendars", "calendar", t("Calendars"))}
      {item("blackouts", "blackout", t("Blackouts"))}
      {item("pools", "pool", t("Pools"))}
      {hasComparisons && item("shadow", "copy", t("Shadow"))}
      <hr />
      {item("cluster", "cluster", t("Cluster"))}
      {can("admin", EVERY_APP) && item("access", "user", t("Users and tokens"))}
      {can("admin") && item("audit", "audit", t("Audit trail"))}
    </nav>
  );
}

function Account() {
  const me = use(MeContext);
  const [dialog, open] = useDialog();
  const logOut = async (): Promise<undefined> => {
    // Without NATS the admin still takes the cookies away.
    await send("post", "/logout", {}).catch((error: unknown) => {
      if (!isUnavailable(error)) throw error;
    });
    location.reload();
  };
  return (
    <footer>
      <div className="who">
        <strong>{me.name}</strong>
        <span>{t("Times in {zone}", { zone: viewerZone })}</span>
        {me.is_user && (
          <button type="button" className="link" onClick={() => open((close) => <PasswordDialog onClose={close} />)}>
            {t("Change password")}
          </button>
        )}
      </div>
      <div className="row">
        <Preferences />
        <ActionButton look="quiet" icon="logout" label={t("Log out")} run={logOut} />
      </div>
      {dialog}
    </footer>
  );
}

export function Shell() {
  const { path } = useLocation();
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  useScrollMemory();
  // biome-ignore lint/correctness/useExhaustiveDependencies: it is to run for each new page
  useEffect(() => {
    setMenuOpen(false);
    main.current?.focus({ preventScroll: true });
  }, [path]);
  return (
    <div className="shell">
      <aside className={isMenuOpen ? "open" : undefined}>
        <header>
          <Brand />
          <Button
            look="quiet"
            icon="menu"
            label={t("Menu")}
            aria-expanded={isMenuOpen}
            onClick={() => setMenuOpen(!isMenuOpen)}
          />
        </header>
        <Navigation />
        <Account />
      </aside>
      <main ref={main} tabIndex={-1}>
        <Boundary key={path}>
          <Suspense fallback={<Loading />}>
            <Routes />
          </Suspense>
        </Boundary>
      </main>
    </div>
  );
}
