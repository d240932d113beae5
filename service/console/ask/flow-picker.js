// Picks a flow, and asks for the inputs that it declares.

import { field, h, put } from "../parts/dom.js";

const INPUT_TYPES = { string: "text", number: "number", integer: "number", date: "date" };

/** @param {() => void} onPick */
export function flowPicker(onPick) {
  const select = h("select", { onchange: pick }, h("option", { value: "" }, "none"));
  const inputs = h("div.flow-inputs");
  /** @type {Api.Flow[]} */
  let flows = [];
  /** @type {[string, HTMLInputElement | HTMLSelectElement][]} */
  let controls = [];

  /** Flows are files, which may change while the page is open. @param {Api.Flow[]} latest */
  function offer(latest) {
    if (JSON.stringify(latest) === JSON.stringify(flows)) return;
    flows = latest;
    const picked = select.value;
    put(
      select,
      h("option", { value: "" }, "none"),
      flows.map((flow) => option(flow, picked)),
    );
    pick();
  }

  function pick() {
    const flow = flows.find((each) => each.name === select.value);
    const declared = Object.entries(flow?.inputs ?? {});
    controls = declared.map(([name, input]) => [name, control(input)]);
    const fields = declared.map(([name, { description }], place) =>
      h("div", field(name, controls[place][1]), description && h("p.note", description)),
    );
    put(inputs, flow?.description && h("p.note", flow.description), fields);
    onPick();
  }

  /** The server reads text as the declared type, and says what is missing. */
  function fields() {
    const given = controls.map(([name, { value }]) => [name, value]).filter(([, value]) => value);
    return select.value ? { flow: select.value, inputs: Object.fromEntries(given) } : null;
  }

  return { select, inputs, offer, fields };
}

/** @param {Api.Flow} flow @param {string} picked */
function option({ name, is_draft, error }, picked) {
  const flaw = error ? " (doesn't load)" : is_draft ? " (a draft)" : "";
  const attributes = {
    value: name,
    title: error,
    disabled: Boolean(flaw),
    selected: name === picked,
  };
  return h("option", attributes, name + flaw);
}

/** @param {Api.Input} input */
function control({ type, options, default: usual, minimum, maximum }) {
  if (type === "boolean" || options) {
    const values = [...(usual === null ? [""] : []), ...(options ?? ["true", "false"])];
    return h(
      "select",
      values.map((value) => h("option", { value, selected: value === String(usual) }, value)),
    );
  }
  const step = type === "number" && "any";
  return h("input", { type: INPUT_TYPES[type], value: usual, min: minimum, max: maximum, step });
}
