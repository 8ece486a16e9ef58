// Loaded into npm, this lets it do all of its work, and at the last step print the
// server's environment instead of starting it. npm has no option for that.
const childProcess = require("node:child_process");
const { spawn } = childProcess;

childProcess.spawn = (shell, args, options) => {
  if (options?.env?.npm_lifecycle_event !== "npx" || options.stdio !== "inherit") {
    return spawn(shell, args, options);
  }
  // A script-shell of the user's may do anything, so it gets no answer.
  const env = shell === "sh" ? { ...options.env, PWD: options.cwd } : {};
  return spawn("/usr/bin/env", ["-0"], { ...options, env });
};
