/** Yields [name, data] for each event of a turn's stream. The dashboard's preview loads this file too. */
async function* readEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [line, name, data, followsCr] = ["", "", [], false];
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const pieces = (followsCr ? chunk.value.replace(/^\n/, "") : chunk.value).split(/\r\n|\r|\n/);
    followsCr = chunk.value.endsWith("\r");
    line += pieces.shift();
    for (const next of pieces) {
      const [, field, value] = /^([^:]*):? ?(.*)$/s.exec(line);
      if (field === "event") name = value;
      else if (field === "data") data.push(value);
      else if (!line) {
        if (data.length) yield [name || "message", JSON.parse(data.join("\n"))];
        [name, data] = ["", []];
      }
      line = next;
    }
  }
}
