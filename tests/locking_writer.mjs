// Adds entities to a memory file under `<file>.lock`, as releases from 1.0.0 on are described to.
// It stands in for those releases, which cannot be installed. Arguments: the file, and how many.
import fs from "node:fs/promises";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const [file, count] = process.argv.slice(2);
const holder = JSON.stringify({ pid: process.pid, hostname: os.hostname(), token: "0".repeat(32) });
const takeLock = () => fs.writeFile(`${file}.lock`, holder, { flag: "wx" }).then(() => true, () => false);

// Windows refuses to replace or delete a file while a reader has it open.
async function patiently(action) {
  for (let left = process.platform === "win32" ? 1000 : 0; ; left--) {
    try {
      return await action();
    } catch (error) {
      if (!left) throw error;
      await sleep(5);
    }
  }
}

for (let n = 0; n < count; n++) {
  while (!(await takeLock())) await sleep(3);
  const old = await fs.readFile(file, "utf8");
  await sleep(2);
  const added = { type: "entity", name: `theirs ${n}`, entityType: "t", observations: [] };
  await fs.writeFile(`${file}.tmp`, `${JSON.stringify(added)}\n${old}`);
  await patiently(() => fs.rename(`${file}.tmp`, file));
  await patiently(() => fs.unlink(`${file}.lock`));
  await sleep(5);
}
