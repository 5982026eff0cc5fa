"""Launching the kernels."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from numba import config, cuda

from alea_py.arrays import Floats
from alea_py.backends.cuda.symbols import CASTS, Fields, Symbolic, unsupported
from alea_py.backends.cuda.translate import Translation
from alea_py.backends.progress import with_progress
from alea_py.core.lanes import Lanes, Recipe
from alea_py.errors import DeviceError, MissingExtraError, UndefinedError
from alea_py.graph.model import Model
from alea_py.runtime.moments import INFINITE, Moments, PowerSums
from alea_py.runtime.points import Points, RandomPoints
from alea_py.runtime.program import Program
from alea_py.runtime.reducers import M, Reducer, Summaries, SummariseEach
from alea_py.values.columns import Arrays, Column, Record, from_array

T = TypeVar("T")
DeviceArray: TypeAlias = Any  # Numba's have no types
# The power sums that are wanted, each with the places of its one or two variables.
Requests: TypeAlias = list[tuple[PowerSums, tuple[int, ...]]]

_BLOCKS = 2 if config.ENABLE_CUDASIM else 4224
_LAUNCH_WORK = 2**35  # draws times their cost: a fraction of a second, so that Ctrl-C is heard
_COPIED = 2**22
_PILOT = 256
_NO_FAULT = np.array([2**63 - 1])


class _OnDevice(NamedTuple):
    translation: Translation
    tables: list[DeviceArray]  # and then the constants


def _send(model: Model) -> _OnDevice:
    program = Program(model)
    translation = Translation(program.plan)
    program.columns(Lanes(0, 0, 1))  # an impossible condition must not reach the device
    tables = [
        cuda.to_device(np.ascontiguousarray(table) if table.size else np.zeros(1))
        for _, table in translation.tables.values()
    ]
    return _OnDevice(translation, [*tables, *map(tuple, translation.constants.values())])


def _shaped(
    root: Symbolic, arrays: Iterator[T], join: Callable[[tuple[T, ...], tuple[str, ...] | None], T]
) -> T:
    if not isinstance(root, Fields):
        return next(arrays)
    return join(tuple(_shaped(field, arrays, join) for field in root.fields), root.names)


def _container(fields: tuple[Arrays, ...], names: tuple[str, ...] | None) -> Arrays:
    return dict(zip(names, fields, strict=True)) if names else fields


def _power_sums(reducer: object) -> Requests | None:
    """What the reducer wants, if it is only sums that the device can make."""
    if not isinstance(reducer, SummariseEach):
        return None
    requests = [
        (summariser, places)
        for summariser, places in reducer.summarisers
        if isinstance(summariser, PowerSums) and summariser.power == 1
    ]
    return requests if len(requests) == len(reducer.summarisers) else None


def _terms(order: int, places: Sequence[int]) -> list[tuple[int, int, int, int]]:
    """(i, a, j, b) for each sum of u[i]**a · u[j]**b but the count."""
    second_powers = range(order + 1 if len(places) > 1 else 1)
    pairs = [(a, b) for b in second_powers for a in range(order + 1 - b) if a or b]
    return [(places[0], a, places[-1], b) for a, b in pairs]


def _frames(program: Program, lanes: Lanes) -> Floats:
    """A centre and a scale for each column, as the first draws suggest."""
    pilot = np.array(program.columns(lanes.part(0, _PILOT)), float)
    centres = np.sort(pilot)[:, [pilot.shape[1] // 2]]
    scales = np.abs(pilot - centres).mean(1, keepdims=True)
    return np.hstack([centres, np.where(scales > 0, scales, 1)])


class Cuda:
    progress: bool | None = None
    local = False

    def __init__(self) -> None:
        if not config.ENABLE_CUDASIM and getattr(cuda, "implementation", "") != "NVIDIA":
            raise MissingExtraError.of('device="cuda"', "cuda", '"numba-cuda[cu13]" "numpy<2.5"')
        if not cuda.is_available():
            raise DeviceError(
                'device="cuda" needs an NVIDIA GPU and its driver, and none was found'
            )
        from alea_py.backends.cuda import kernels

        self.kernels = kernels

    def _launch(self, kernel: Any, program: Program, lanes: Lanes, *arrays: DeviceArray) -> None:
        fault = cuda.to_device(_NO_FAULT.copy())
        tables = program.model.prepared(_send).tables
        launch = kernel[_BLOCKS, self.kernels.THREADS]
        launch(np.int64(lanes.key), lanes.start, lanes.size, fault, *arrays, *tables)
        if (row := int(fault.copy_to_host()[0])) < lanes.size:
            program.columns(lanes.part(row, 1))  # the CPU makes the same draw, and says what failed
            raise unsupported(
                "a value that needs more than 64 bits, or an integer to a negative power,"
            )

    def _parts(self, program: Program, lanes: Lanes, most: int = _LAUNCH_WORK) -> Iterator[Lanes]:
        size = max(1, min(most, _LAUNCH_WORK // program.load.cost))
        return with_progress(lanes.split(size), size, lanes.size, self.progress)

    def _fill(self, model: Model, recipe: Recipe, lanes: Lanes, out: DeviceArray) -> None:
        translation, tables = model.prepared(_send)
        threads = self.kernels.THREADS
        blocks = max(_BLOCKS, lanes.size // (threads * self.kernels.DRAWS_EACH) + 1)
        launch = self.kernels.lone_sampler(translation.samplers[0])[blocks, threads]
        launch(np.int64(lanes.key), lanes.start, out, recipe.parameters, tables[0])
        cuda.synchronize()

    def _arrays(self, program: Program, lanes: Lanes) -> list[DeviceArray]:
        translation = program.model.prepared(_send).translation
        arrays = [
            cuda.device_array((lanes.size, size) if size else lanes.size, CASTS[x.kind], order="F")
            for x, size in zip(translation.outputs, translation.lengths, strict=True)
        ]
        for part in self._parts(program, lanes):
            offset = part.start - lanes.start
            views = arrays
            if part.size < lanes.size:
                views = [array[offset : offset + part.size] for array in arrays]
            if program.recipe:
                self._fill(program.model, program.recipe, part, views[0])
            else:
                self._launch(self.kernels.storing(translation), program, part, *views)
        return arrays

    def take(self, program: Program, lanes: Lanes) -> Arrays:
        root = program.model.prepared(_send).translation.roots[0]
        arrays: Iterator[Arrays] = iter(self._arrays(program, lanes))
        return _shaped(root, arrays, _container)

    def reduce(self, program: Program, reducer: Reducer[M], points: Points) -> Iterator[M]:
        if not isinstance(points, RandomPoints):
            raise unsupported('method="qmc"')
        translation = program.model.prepared(_send).translation
        roots = translation.roots
        requests = _power_sums(reducer)
        if requests and Fields not in map(type, roots) and not any(translation.lengths):
            for part in self._parts(program, points.lanes):
                yield cast(M, self._sum_powers(program, requests, part))
            return
        # Any other summary needs the draws themselves, a piece at a time.
        for part in self._parts(program, points.lanes, _COPIED // program.output_size):
            arrays: Iterator[Column] = map(
                from_array, (a.copy_to_host() for a in self._arrays(program, part))
            )
            yield reducer([_shaped(root, arrays, Record) for root in roots], part)

    def _sum_powers(self, program: Program, requests: Requests, lanes: Lanes) -> Summaries:
        frames = _frames(program, lanes)
        wanted = [_terms(request.order, places) for request, places in requests]
        terms = list(dict.fromkeys(term for some in wanted for term in some))
        by_block = cuda.device_array((_BLOCKS, len(terms)))
        kernel = self.kernels.summing(program.model.prepared(_send).translation, terms)
        self._launch(kernel, program, lanes, cuda.to_device(frames ** [1, -1]), by_block)
        totals = dict(zip(terms, by_block.copy_to_host().sum(0), strict=True))
        summaries = []
        for (request, places), some in zip(requests, wanted, strict=True):
            is_pair = len(places) > 1
            sums = np.zeros((1, request.order + 1, request.order + 1 if is_pair else 1))
            sums[0, 0, 0] = lanes.size
            for i, a, j, b in some:
                sums[0, a, b] = totals[i, a, j, b]
            if not np.isfinite(sums).all():
                raise UndefinedError(INFINITE)
            frame = frames[[places[0], places[-1]]]
            varies = [sums[0, 2, 0] > 0, is_pair and sums[0, 0, 2] > 0]
            frame[:, 1] *= varies  # a constant has no scale
            summaries.append(Moments(lanes.size, 0.0, frame[None], sums[None]))
        return Summaries(tuple(summaries))
