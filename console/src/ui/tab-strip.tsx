import { Plus } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { State } from "../status";
import { Dot, IconButton, type IconButtonProps } from "./controls";

interface Props {
  label: string;
  tabs: { name: string; href: string; state: State; current: boolean }[];
  add: Omit<IconButtonProps, "icon">;
  /** Controls for the current tab. */
  children?: ComponentChildren;
}

/** A workspace's terminals or conversations. They are links, so each can also open in a window of its own. */
export function TabStrip({ label, tabs, add, children }: Props): JSX.Element {
  const strip = useRef<HTMLElement>(null);
  const current = tabs.find((tab) => tab.current)?.name;
  useEffect(() => {
    strip.current?.querySelector("[aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [current]);

  return (
    <div class="bar strip">
      <nav ref={strip} aria-label={label}>
        {tabs.map((tab) => (
          <a key={tab.href} href={tab.href} aria-current={tab.current && "page"}>
            <Dot state={tab.state} />
            {tab.name}
          </a>
        ))}
      </nav>
      <IconButton icon={Plus} {...add} />
      <span class="grow" />
      {children}
    </div>
  );
}
