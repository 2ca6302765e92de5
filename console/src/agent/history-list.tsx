import type { TurnChanges } from "@ptyard/sdk/web";
import { FileDiff } from "lucide-preact";
import { Fragment, type VNode } from "preact";
import { useCallback, useLayoutEffect, useRef } from "preact/hooks";
import { DiffStat } from "../review/diff-stat";
import { useLoad } from "../state/use-load";
import { count } from "../text";
import type { Controls } from "./controls";
import { Entry } from "./entry";
import type { Item } from "./items";
import type { Row } from "./rows";
import type { Offer } from "./use-approvals";

interface Props {
  rows: Row[];
  offer?: Offer;
  controls: Controls;
  changesHref?: (turn: number) => string;
  /** Called when the list may have grown, though its rows are the same. */
  onGrow: () => void;
}

export function HistoryList({ rows, offer, controls, changesHref, onGrow }: Props): VNode {
  const { conversation } = controls;
  const lastEnd = changesHref && rows.findLast(({ item }) => item.type === "end")?.item.key;

  // These links are only a short cut. The view of the changes reports whatever keeps it from listing them.
  const load = useCallback(
    async (signal: AbortSignal) => (lastEnd ? (await conversation.checkpoints({ signal })).turns : []),
    [conversation, lastEnd],
  );
  const loaded = useLoad(load).value;

  // The earlier links stay while the list loads again, or the rows below them would jump.
  const latest = useRef<TurnChanges[]>([]);
  if (loaded) latest.current = loaded;
  const turns = latest.current;

  useLayoutEffect(onGrow, [onGrow, loaded, offer?.gate.state, offer?.failure]);

  const offerFor = (item: Item) =>
    item.type === "tool" && item.asks.some(({ id }) => id === offer?.id) ? offer : undefined;

  return (
    <>
      {rows.map(({ item, command }) => {
        const turn = item.type === "end" ? turns.findLast(({ id }) => id === item.turn) : undefined;
        return (
          <Fragment key={item.key}>
            <Entry item={item} command={command} offer={offerFor(item)} controls={controls} />
            {turn && changesHref && <ChangesLink turn={turn} href={changesHref(turn.number)} />}
          </Fragment>
        );
      })}
    </>
  );
}

function ChangesLink({ turn: { changes }, href }: { turn: TurnChanges; href: string }): VNode | null {
  if (!changes?.files) return null;

  return (
    <a class="turn-changes" href={href}>
      <FileDiff />
      {count(changes.files, "file")} changed
      <DiffStat added={changes.insertions} removed={changes.deletions} />
    </a>
  );
}
