// These come before the components' own styles, which build on them.
import "@xterm/xterm/css/xterm.css";
import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/lanes.css";
import "./styles/fleet.css";
import "./styles/workspace.css";

import { render } from "preact";
import { adoptToken } from "./api/token";
import { App } from "./app";
import { adoptSignInError } from "./frame/sign-in";
import { Cell } from "./state/cell";
import { bringIntoScope, followCluster } from "./state/live";
import { parseRoute } from "./state/route";
import { followTheme } from "./state/theme";

adoptToken();
adoptSignInError();

const route = new Cell(parseRoute(location.hash));

addEventListener("hashchange", () => {
  // A new link pasted into an open tab changes only the fragment, which loads nothing.
  if (adoptToken()) {
    location.reload();
    return;
  }

  adoptSignInError();
  route.set(parseRoute(location.hash));
  bringIntoScope(route.value);
});

followTheme();
void followCluster();
render(<App route={route} />, document.body);
