/** Puts the focus at the start of the page's content, past the sidebar. */
export function focusMain(): void {
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** After a move to another page. It leaves the focus with a part of that page that has taken it, and with a dialog. */
export function focusNewPage(): void {
  if (!document.activeElement?.closest("main, dialog[open]")) focusMain();
}

function rescueFocus() {
  if (document.activeElement === document.body) focusMain();
}

/**
 * Keeps the focus from falling out of the page if the element that has it is gone, or goes before the person moves on.
 * An action often removes its own button, a moment after it has returned.
 */
export function keepFocusInPage(): void {
  rescueFocus();

  const focused = document.activeElement;
  const observer = new MutationObserver(() => {
    if (focused?.isConnected && document.activeElement === focused) return;

    observer.disconnect();
    if (!focused?.isConnected) rescueFocus();
  });
  observer.observe(document.body, { childList: true, subtree: true });
}
