// What a hosted console shows to someone who is not signed in.

import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { signInUrl } from "../api/server";
import { Cell, useCell } from "../state/cell";
import { holdsUnsavedWork } from "../state/leave-guard";
import { cut, harmless } from "../text";
import { Notice } from "../ui/states";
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
    <main class="gate">
      <div class="gate-card">
        <img src="/icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to ptyard</h1>
        <p>Review your agents’ work, and open your workspaces. You can do here what you may do in the cluster.</p>
        {error && <Notice>{error}</Notice>}
        <SignInLink />
      </div>
    </main>
  );
}

/** It hides the page and leaves it in place, so that an open form or an upload is still there after a new sign-in. */
export function SessionEnded(): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const mustStay = useCell(holdsUnsavedWork);
  const show = () => dialog.current?.isConnected && dialog.current.showModal();

  useLayoutEffect(() => void show(), []);

  return (
    <dialog ref={dialog} class="gate" aria-label="Your session has ended" onClose={show}>
      <div class="gate-card">
        <img src="/icon.svg" alt="" width={44} height={44} />
        <h1>Your session has ended</h1>
        <p>
          {mustStay
            ? "This tab holds work that is not saved, so the sign-in opens in a new one. Come back here afterwards."
            : "Sign in again to go on where you were. What you have typed is kept."}
        </p>
        <SignInLink newTab={mustStay} />
      </div>
    </dialog>
  );
}
