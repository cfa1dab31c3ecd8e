"""Every public function and command, as jobs on one data set."""

import io
import json
from dataclasses import replace
from functools import cached_property, partial

import shapely

import wayfare as wf
from wayfare.models.walk import WALKS

_OTHER_MODELS = {"rotated": [name for name in WALKS if name != "rotated"], "colony": ["colony-2017"]}
_REPLICATES = 3


class Jobs:
    """Each runs on one worker. Those that need a fit use the Laplace approximation."""

    def __init__(self, case, folder, seconds):
        self.case, self.folder, self.seconds = case, folder, seconds

    def _afresh(self):
        """The tracks, without what other jobs have worked out from them."""
        arena = self.tracks.arena
        return replace(self.tracks, arena=arena and replace(arena))

    def _fit(self, model, **options):
        return wf.fit(model, self._afresh(), seed=0, workers=1, progress=False, **options)

    @cached_property
    def space(self):
        if (arena := self.case.tracks.arena) is None:
            return {}
        (self.folder / "arena.json").write_text(json.dumps(shapely.geometry.mapping(arena.polygon)))
        return {"arena": self.folder / "arena.json"}

    @cached_property
    def file(self):
        self.case.tracks.to_csv(self.folder / "tracks.csv")
        return self.folder / "tracks.csv"

    @cached_property
    def tracks(self):
        return wf.read(self.file, **self.space)

    @cached_property
    def fit(self):
        return self._fit(self.case.model, mode=True)

    @cached_property
    def saved(self):
        self.fit.save(self.folder / "fit.nc")
        return self.folder / "fit.nc"

    def python(self):
        """By name: the attribute to make before the clock starts, and the job."""
        case, quiet = self.case, {"seed": 0, "workers": 1, "progress": False}
        checked = {"replicates": _REPLICATES, **quiet}
        jobs = {
            "write": ("space", lambda: self.file),
            "read": ("file", lambda: self.tracks),
            "inspect": ("tracks", lambda: wf.inspect(self._afresh())),
            "priors": ("tracks", lambda: wf.priors(case.model, self._afresh())),
            "mode": ("tracks", lambda: self.fit),
            "fit": ("tracks", partial(self._fit, case.model, max_seconds=self.seconds)),
        }
        for name in _OTHER_MODELS.get(case.preset, ()):
            model = wf.preset(name, **case.settings)
            jobs[f"fit:{name}"] = "tracks", partial(self._fit, model, max_seconds=self.seconds)
        jobs |= {
            "summary": ("fit", lambda: self.fit.to_dict()),
            "save": ("fit", lambda: self.saved),
            "load": ("saved", lambda: wf.load(self.saved)),
            "simulate": ("fit", lambda: wf.simulate(self.fit, seed=0)),
            "check": ("fit", lambda: wf.check(self.fit, **checked)),
            "compare": ("fit", lambda: wf.compare([self.fit, self.fit], **quiet)),
            "plot": ("fit", self._plot),
            "report": ("fit", lambda: wf.write_report(self.fit, self.folder / "fit.html", **checked)),
        }
        if case.preset in WALKS:
            return jobs | {"range": ("tracks", lambda: wf.home_ranges(self._afresh(), **quiet))}
        return jobs | {
            "decode": ("fit", lambda: wf.decode(self.fit)),
            "curves": ("fit", lambda: wf.transition_curves(self.fit)),
            "animate": ("fit", lambda: wf.animate(self.fit, self.folder / "fit.gif", frames=5, seed=0)),
        }

    def _plot(self):
        from matplotlib.figure import Figure

        plots = [wf.plot.tracks]
        if self.case.preset == "colony":
            plots += [partial(wf.plot.surface, name="potential"), wf.plot.effects]
        for plot in plots:
            plot(self.fit, ax=(figure := Figure()).subplots())
            figure.savefig(io.BytesIO())

    def commands(self):
        """By name: a function that makes the command's files, and gives its arguments."""
        flags = ["--model", self.case.preset]
        for name, value in self.case.settings.items():
            for each in value if isinstance(value, list) else [value]:
                flags += ["--covariate" if name == "covariates" else f"--{name}", each]
        quiet, out = ["--seed", 0, "--workers", 1, "--quiet"], self.folder / "out"
        checked = ["--replicates", _REPLICATES, *quiet]

        def source():
            return [self.file, *(["--arena", self.space["arena"]] if self.space else [])]

        def twin():
            self.fit.save(self.folder / "twin.nc")
            return self.folder / "twin.nc"

        jobs = {
            "inspect": source,
            "priors": lambda: [*source(), *flags],
            "fit": lambda: [*source(), *flags, "--mode", "--out", f"{out}.nc", *quiet],
            "summary": lambda: [self.saved],
            "simulate": lambda: [self.saved, "--seed", 0, "--out", f"{out}.csv"],
            "check": lambda: [self.saved, *checked],
            "compare": lambda: [self.saved, twin(), *quiet],
            "report": lambda: [self.saved, "--out", f"{out}.html", *checked],
        }
        if self.case.preset in WALKS:
            return jobs | {"range": lambda: [self.file, *quiet]}
        return jobs | {
            "states": lambda: [self.saved, "--out", f"{out}.csv"],
            "animate": lambda: [self.saved, "--out", f"{out}.gif", "--frames", 5, "--seed", 0],
        }
