import { Activity } from "react";
import { isConnected, isLoggedOut, isUnavailable } from "../api/client";
import { useGet } from "../api/hooks";
import { MeContext } from "../api/roles";
import { language } from "../lib/preferences";
import { useLocation } from "../lib/router";
import { useStore } from "../lib/store";
import { t } from "../text/t";
import { Icon } from "../ui/Icon";
import { Loaded, useLastError } from "../ui/states";
import { Toasts } from "../ui/Toasts";
import { Login } from "./Login";
import { Shell } from "./Shell";

export function App() {
  useStore(language);
  const { path } = useLocation();
  const isOut = useStore(isLoggedOut) || path === "/login";
  const me = useGet("/me", {}, { everyMs: 15_000, enabled: !isOut });
  // A login needs NATS, and perhaps its provider. This one is asked about again, and counts once they are back.
  const error = useLastError(me);
  const outage = isUnavailable(error) ? error : null;
  const needsLogin = isOut || outage !== null;
  return (
    <>
      {!useStore(isConnected) && (
        <div className="offline" role="alert">
          <Icon name="running" />
          {t("The connection to jetjob is lost. What you see may be out of date. Trying again…")}
        </div>
      )}
      {needsLogin && <Login outage={outage} />}
      {/* Hidden, not removed, so that an expired login costs no unsaved work. */}
      <Activity mode={needsLogin ? "hidden" : "visible"}>
        {me.data ? (
          <MeContext key={me.data.name} value={me.data}>
            <Shell />
          </MeContext>
        ) : (
          <Loaded query={me}>{() => null}</Loaded>
        )}
      </Activity>
      <Toasts />
    </>
  );
}
