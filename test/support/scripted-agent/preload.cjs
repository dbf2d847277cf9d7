// NODE_OPTIONS loads this file, so that `awb serve` runs the daemon with the scripted agent, whoever starts it.
if (process.argv[2] === "serve") {
  const bundle = require("node:url").pathToFileURL(`${__dirname}/../../../.tools/test-build/daemon.js`).href;
  require("node:module").registerHooks({
    resolve: (specifier, context, next) => next(specifier.endsWith("/dist/daemon.js") ? bundle : specifier, context),
  });
}
