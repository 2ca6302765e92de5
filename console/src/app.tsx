import { Unplug } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { lockedOut, signedOut } from "./api/token";
import { UploadTray } from "./files/upload-tray";
import { Cover, Gate } from "./frame/gate";
import { Notices } from "./frame/notices";
import { Page } from "./frame/pages";
import { Sidebar, TITLES } from "./frame/sidebar";
import { SessionEnded, signInError, SignInPage } from "./frame/sign-in";
import { leaving } from "./state/account";
import { useCell, type Cell } from "./state/cell";
import { config, connection, inventory, type Config } from "./state/live";
import type { Route } from "./state/route";
import { choiceOf } from "./state/scope";
import { Dialogs } from "./ui/dialog";
import { focusMain, focusNewPage } from "./ui/focus";
import { Boundary, Empty, Loading } from "./ui/states";
import { reportFailure, Toasts } from "./ui/toasts";

export function App(props: { route: Cell<Route> }): JSX.Element {
  const route = useCell(props.route);
  const settings = useCell(config);
  const isLocked = useCell(lockedOut);
  const isSignedOut = useCell(signedOut);
  const isLeaving = useCell(leaving);
  const isDown = useCell(connection) === "down";

  if (isLeaving) return <Loading />;

  if (!settings) {
    if (isLocked) return <LockedOut frame={Gate} />;
    if (isSignedOut) return <SignInPage />;
    return <main>{isDown ? <NoAnswer /> : <Loading />}</main>;
  }

  return (
    <>
      <Console route={route} config={settings} />
      {isLocked && <LockedOut frame={Cover} />}
      {isSignedOut && <SessionEnded />}
    </>
  );
}

function Console({ route, config }: { route: Route; config: Config }) {
  const conversations = useCell(inventory).AgentSession.objects ?? [];
  const waiting = conversations.filter((it) => it.status?.phase === "AwaitingPermission").length;

  const place = "name" in route ? route.name : TITLES[route.page];
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${place} · ptyard`;
  }, [waiting, place]);

  // A sign-in can fail while an earlier session lasts, and then no sign-in page says so.
  useEffect(() => {
    if (signInError.value) reportFailure(signInError.value);
  }, []);

  const pageKey = "name" in route ? `${route.page} ${route.namespace} ${route.name}` : route.page;
  const lastPageKey = useRef(pageKey);
  useLayoutEffect(() => {
    if (pageKey !== lastPageKey.current) focusNewPage();
    lastPageKey.current = pageKey;
  }, [pageKey]);

  return (
    <div class="app">
      <button class="skip-link" onClick={focusMain}>
        Skip to the content
      </button>
      <Sidebar route={route} config={config} waiting={waiting} />
      <main tabIndex={-1}>
        <Notices config={config} />
        <Boundary key={`${choiceOf(config)} ${pageKey}`}>
          <Page route={route} config={config} />
        </Boundary>
        <UploadTray />
        <Toasts />
      </main>
      <Dialogs />
    </div>
  );
}

function LockedOut({ frame: Frame }: { frame: typeof Gate }) {
  return (
    <Frame title="Open the link that ptyard ui printed">
      <p>
        The link holds a token that is new each time <code>ptyard ui</code> starts. This browser has none, or an old
        one.
      </p>
    </Frame>
  );
}

function NoAnswer() {
  return (
    <Empty icon={Unplug} title="No answer from the console’s server">
      <p>
        If you started it with <code>ptyard ui</code>, see whether that still runs. Trying again…
      </p>
    </Empty>
  );
}
