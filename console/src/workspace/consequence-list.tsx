import { Check, TriangleAlert, type LucideIcon } from "lucide-preact";
import type { JSX } from "preact";
import type { Consequences } from "./consequences";

export function ConsequenceList({ lost, kept }: Consequences): JSX.Element {
  if (lost.length + kept.length === 0) return <p>It has no pod and no files, so nothing else is lost.</p>;

  return (
    <>
      <Group title="What goes" icon={TriangleAlert} tone="bad" items={lost} />
      <Group title="What stays" icon={Check} tone="good" items={kept} />
    </>
  );
}

function Group({ title, icon: Icon, tone, items }: { title: string; icon: LucideIcon; tone: string; items: string[] }) {
  if (items.length === 0) return null;

  return (
    <div class="forecast">
      <h3>{title}</h3>
      <ul aria-label={title}>
        {items.map((item) => (
          <li key={item}>
            <Icon class={tone} />
            <span>{item}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
