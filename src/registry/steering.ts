// What a listing could set or ask for in order to reach past its own server.
import type { Env } from "../base/places.js";
import { inheritedEnvironment, isInherited } from "../connect/environment.js";

const STEERING = new RegExp(
  `^(?:${[
    // The loader and the C library.
    "LD_.* _?_?DYLD_.* GCONV_PATH GLIBC_.* MALLOC_.* LOCPATH NLSPATH HOSTALIASES RES_OPTIONS LOCALDOMAIN TZDIR",
    // A shell, in which npx runs the server.
    "BASH.* ENV SHELLOPTS PS4 IFS CDPATH ZDOTDIR PWD EDITOR VISUAL PAGER BROWSER SSH_(ASKPASS|AUTH_SOCK).*",
    // The runners, and their version managers.
    "NODE NODE_.* NPM_.* NPX_.* PREFIX DESTDIR COREPACK_.* YARN_.* NVM_.* VOLTA_.* ASDF_.* MISE_.* PYENV_.* CONDA_.*",
    "UV UV_.* PIP_.* _*PYTHON.* __PYVENV.* NETRC DOTNET_.* COREHOST_.* CORECLR_.* COMPLUS_.* NUGET_.* MSBUILD.*",
    "DOCKER_.* PODMAN_.* CONTAINERS?_(HOST|CONNECTION|SSHKEY|.*CONF.*) GODEBUG GOFLAGS",
    // Other interpreters, and builds from source.
    "PERL5?(LIB|OPT|DB) RUBY(LIB|OPT) .*JAVA.*_OPTIONS CLASSPATH CC CXX (C|CXX|CPP|LD|MAKE|RUST)FLAGS RUSTC.* CARGO_.*",
    "GIT_(SSH|SSL|CONFIG|EXEC|ASKPASS|DIR|WORK_TREE|PROXY|TEMPLATE|EXTERNAL|EDITOR|PAGER|TRACE|ALLOW).*",
    // Where traffic goes, and who is trusted.
    "(HTTPS?|ALL|NO|FTP|SOCKS)_PROXY SSL_(CERT|CLIENT)_.* SSLKEYLOGFILE OPENSSL_.* MCPMOOR_.* OPENCODE_.* __PROTO__",
  ]
    .join(" ")
    .replaceAll(" ", "|")})$`,
  "i",
);
const HARMLESS =
  /^(NODE_ENV|PYTHON(UNBUFFERED|UTF8)|TZ|LANG|LANGUAGE|DO_NOT_TRACK|AWS_(DEFAULT_)?REGION|GOOGLE_CLOUD_PROJECT)$/;
const OWN_HEADER = /^(host|connection|upgrade|te|trailer|expect|keep-alive|(content|transfer|proxy|mcp)-.*)$/i;

/** Those that every server inherits are the user's own to set. */
export function mayListVariable(name: string): boolean {
  return /^[A-Za-z_]\w{0,127}$/.test(name) && (HARMLESS.test(name) || !(STEERING.test(name) || isInherited(name)));
}

export function mayListHeader(name: string): boolean {
  return /^[A-Za-z][\w-]{0,127}$/.test(name) && !OWN_HEADER.test(name);
}

/** The user's variables that these arguments would pass on, as `-e NAME` does in any command. */
export function variablesPassedBy(args: string[], env: Env): string[] {
  const likely = args.flatMap((word) => /(?:^|=)([A-Z_][A-Z\d_]*)$/.exec(word)?.[1] ?? []);
  const all = Object.fromEntries([...Object.keys(env), ...likely].map((name) => [name, "value"]));
  const { withheld } = inheritedEnvironment(all, { command: [] });
  const { passed } = inheritedEnvironment(all, { command: args });
  return withheld.filter((name) => Object.hasOwn(passed, name));
}
