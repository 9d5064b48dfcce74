const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const PATHS = {
  overview: "M3 12h4l3-7 4 14 3-7h4",
  jobs: "M5 5h14a1 1 0 0 1 1 1v13a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1zM4 10h16M8 3v4M16 3v4",
  runs: "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
  executors: "M4 4h16v6H4zM4 14h16v6H4zM7.5 7h.5M7.5 17h.5",
  cluster: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  alerts: "M6 16v-5a6 6 0 0 1 12 0v5l1.5 2h-15zM10.5 21h3",
  calendar: "M4 4h16v16H4zM4 9.3h16M4 14.7h16M9.3 9.3V20M14.7 9.3V20",
  blackout: `${RING}M8 12h8`,
  pool: "M4 5h16l-6 7.5V20l-4-2v-5.5z",
  user: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM5 20c1-3.5 3.5-5 7-5s6 1.5 7 5",
  audit: "M6 3h9l4 4v14H6zM9.5 12h6M9.5 16h6",
  play: "M7 5l12 7-12 7z",
  resume: "M5 5v14M10 5l10 7-10 7z",
  pause: "M8.5 5v14M15.5 5v14",
  stop: "M6 6h12v12H6z",
  again: "M19.5 14a8 8 0 1 1-1.7-7.5L20 9M20 4v5h-5",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  menu: "M4 7h16M4 12h16M4 17h16",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5L20 20",
  download: "M12 4v11M7 10l5 5 5-5M5 20h14",
  logout: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  moon: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  sun: "M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM12 2v2M12 20v2M2 12h2M20 12h2M5 5l1.4 1.4M19 19l-1.4-1.4M5 19l1.4-1.4M19 5l-1.4 1.4",
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17v.2",
  error: `${RING}M12 7.5v5M12 16v.2`,
  info: `${RING}M12 11.5v5M12 8v.2`,
  succeeded: `${RING}M8 12.5l2.7 2.7L16 9.5`,
  failed: `${RING}M9 9l6 6M15 9l-6 6`,
  timed_out: "M7 3h10v4l-5 5 5 5v4H7v-4l5-5-5-5z",
  lost: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.3-1 .7-1 1.4M12 16.5v.2`,
  cancelled: `${RING}M6 6l12 12`,
  skipped: "M5 6l6 6-6 6M13 6l6 6-6 6",
  waiting: `${RING}M12 7v5l3 2`,
  running: "M21 12a9 9 0 1 1-9-9",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
