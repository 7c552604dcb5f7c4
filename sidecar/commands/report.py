"""`schedlog report`: who waited in these files, and what filtering them would save."""

import os
import time
from argparse import Namespace

from sidecar import files, settings
from sidecar.commands.showing import parameters, show
from sidecar.core.pipeline import Pipeline
from sidecar.errors import UsageError
from sidecar.offline import replay
from sidecar.progress import Progress
from sidecar.views.query import Query, at_once, parse_query
from sidecar.views.state import state
from sidecar.views.suggestions import NotingStream, as_toml, suggestions


def main(options: Namespace) -> int:
    config = settings.load(options.config, os.environ, vars(options))
    paths = options.files or ["-"]
    files.check_readable(paths)
    try:
        query = parse_query(parameters(options).items(), Query.__struct_fields__, ())
    except ValueError as error:
        raise UsageError(str(error)) from None
    pipeline = Pipeline(config, time.time())
    pipeline.make_stream = NotingStream
    pipeline.keep_history(all_of_it=True)

    def drain() -> None:
        pipeline.stats.output_bytes += sum(
            len(o.render(config.output_format)) + 1 for o in pipeline.drain()[0]
        )

    with Progress(paths) as progress:
        status = replay(paths, pipeline, drain, progress)
    rules = suggestions(pipeline)
    stamped = any(origin.clock.latest is not None for origin in pipeline.origins())
    extra = {
        "files": list(map(files.source_name, paths)),
        "rules": rules,
        "rules_toml": as_toml(rules),
        "stamped": stamped,
    }
    in_tables = rules and not (options.html or options.json)
    closing = (
        f"\n# These rules would silence the top remaining noise. Events and metrics stay.\n\n{as_toml(rules)}"
    )
    show(at_once(state(pipeline, query)) | extra, options, closing=closing if in_tables else "")
    return status
