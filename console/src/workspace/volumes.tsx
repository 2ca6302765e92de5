import type { JSX } from "preact";

export function VolumeList(): JSX.Element {
  return (
    <header class="page-header">
      <h1>Retained volumes</h1>
    </header>
  );
}
