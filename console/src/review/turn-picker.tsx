import type { TurnChanges } from "@ptyard/sdk/web";
import type { VNode } from "preact";
import { turnLabel, undoneTurns } from "./turns";

interface TurnPickerProps {
  turns: TurnChanges[];
  /** Absent for all changes. */
  turn?: number;
  onPick: (turn: number | undefined) => void;
}

export function TurnPicker({ turns, turn, onPick }: TurnPickerProps): VNode {
  const undone = undoneTurns(turns);
  const isUnknown = turn !== undefined && !turns.some(({ number }) => number === turn);

  return (
    <select
      aria-label="Changes to show"
      value={String(turn ?? "")}
      onChange={({ currentTarget }) => onPick(currentTarget.value === "" ? undefined : Number(currentTarget.value))}
    >
      <option value="">All changes</option>
      {turns.map((listed) => (
        <option key={listed.number} value={String(listed.number)}>
          {turnLabel(listed, undone.has(listed.number))}
        </option>
      ))}
      {isUnknown && <option value={String(turn)}>Turn {turn}</option>}
    </select>
  );
}
