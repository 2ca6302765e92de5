import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  title: string;
  children: ComponentChildren;
}

/** The whole window, for someone whom the server does not let in. */
export function Gate(props: Props): JSX.Element {
  return (
    <main class="gate">
      <Card {...props} />
    </main>
  );
}

/** The same over a page that is open. It leaves that in place, so a form or an upload is still there afterwards. */
export function Cover(props: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const show = () => dialog.current?.showModal();

  useLayoutEffect(show, []);

  return (
    <dialog
      ref={dialog}
      class="gate"
      aria-label={props.title}
      onKeyDown={(event) => event.key === "Escape" && event.preventDefault()}
      onClose={show}
    >
      <Card {...props} />
    </dialog>
  );
}

function Card({ title, children }: Props) {
  return (
    <div class="gate-card">
      <img src="/icon.svg" alt="" width={44} height={44} />
      <h1>{title}</h1>
      {children}
    </div>
  );
}
