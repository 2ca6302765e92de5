import type { AgentTaskSpec } from "@ptyard/sdk/web";
import type { JSX } from "preact";
import { Field } from "../ui/fields";
import { MONEY_PATTERN } from "./new-spec";

type Budget = AgentTaskSpec["budget"];

/** `inherited` is what applies to a field that is left blank. */
export function BudgetFields({ initial, inherited }: { initial?: Budget; inherited?: Budget }): JSX.Element {
  return (
    <div class="field-row">
      <Field
        label="Cost budget"
        name="cost"
        inputmode="decimal"
        pattern={MONEY_PATTERN}
        title="A decimal number, such as 2.50, in the currency of the broker's prices"
        defaultValue={initial?.cost}
        placeholder={inherited?.cost ?? "No limit"}
      />
      <Field
        label="Token budget"
        name="tokens"
        type="number"
        min={0}
        defaultValue={initial?.tokens?.toString()}
        placeholder={inherited?.tokens?.toString() ?? "No limit"}
      />
    </div>
  );
}
