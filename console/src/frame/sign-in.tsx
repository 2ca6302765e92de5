// What a hosted console shows to someone who is not signed in.

import type { JSX } from "preact";
import { signInUrl } from "../api/server";
import { Cell, useCell } from "../state/cell";
import { holdsUnsavedWork } from "../state/leave-guard";
import { cut, harmless } from "../text";
import { Notice } from "../ui/states";
import { Cover, Gate } from "./gate";
import { limits } from "./limits";

const ERROR_PREFIX = "#sign-in-error=";
const PLACE_KEY = "ptyard.placeBeforeSignIn";

export const signInError = new Cell<string | undefined>(undefined);

/** A failed sign-in comes back with its message in place of the route. This takes the one and restores the other. */
export function adoptSignInError(): void {
  if (!location.hash.startsWith(ERROR_PREFIX)) return;

  const message = new URLSearchParams(location.hash.slice(1)).get("sign-in-error") ?? "";
  signInError.set(`Sign-in failed: ${harmless(cut(message, limits.signInErrorChars))}`);
  history.replaceState(null, "", `/${sessionStorage.getItem(PLACE_KEY) ?? ""}`);
}

function SignInLink({ newTab }: { newTab?: boolean }) {
  return (
    <a
      class="button primary"
      href={signInUrl(location.hash)}
      target={newTab ? "_blank" : undefined}
      onClick={() => sessionStorage.setItem(PLACE_KEY, location.hash)}
    >
      Sign in
    </a>
  );
}

export function SignInPage(): JSX.Element {
  const error = useCell(signInError);

  return (
    <Gate title="Sign in to ptyard">
      <p>Review your agents’ work, and open your workspaces. You can do here what you may do in the cluster.</p>
      {error && <Notice>{error}</Notice>}
      <SignInLink />
    </Gate>
  );
}

export function SessionEnded(): JSX.Element {
  const mustStay = useCell(holdsUnsavedWork);

  return (
    <Cover title="Your session has ended">
      <p>
        {mustStay
          ? "This tab holds work that is not saved, so the sign-in opens in a new one. Come back here afterwards."
          : "Sign in again to go on where you were. What you have typed is kept."}
      </p>
      <SignInLink newTab={mustStay} />
    </Cover>
  );
}
