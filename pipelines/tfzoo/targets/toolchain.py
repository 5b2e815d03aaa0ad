"""Environments for Intel's old tools, which need a Python and libraries of their own.

Each is set up on first use in the user's cache folder, from conda-forge and PyPI.
"""

import asyncio
import hashlib
import os
import platform
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from tfzoo.display import console
from tfzoo.storage import paths
from tfzoo_runtime.errors import TfzooError

_CONDA_PACKAGES = ("python=3.8", "libusb", "pip")
_FINISHED = "tfzoo-finished"  # written last: conda environments cannot be moved into place


def platform_has_toolchain() -> bool:
    return platform.system() == "Linux" and platform.machine() == "x86_64"


@dataclass(frozen=True)
class Toolchain:
    name: str
    packages: tuple[str, ...]
    packages_without_dependencies: tuple[str, ...] = ()
    self_test: str = "pass"  # Python code that fails where the environment is broken

    @property
    def folder(self) -> Path:
        recipe = repr((_CONDA_PACKAGES, self.packages, self.packages_without_dependencies))
        digest = hashlib.sha256(recipe.encode()).hexdigest()[:12]
        return paths.user_cache() / "toolchains" / f"{self.name}-{digest}"

    def run(
        self, arguments: list[str], seconds: float | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs the environment's Python, with both streams in `stdout`. Paths must be absolute.

        A broken environment is set up again. Raises `subprocess.TimeoutExpired` after `seconds`,
        which do not count the set-up.
        """
        self.set_up()
        with suppress(OSError):  # its Python is gone
            done = self._python(arguments, seconds)
            if done.returncode in (0, -signal.SIGKILL) or self._complaint() is None:
                return done
        with self._lock():
            if self._complaint() is not None:  # or another process has mended it meanwhile
                console.say(f"The {self.name} toolchain is broken.")
                self._set_up_afresh()
                if (complaint := self._complaint()) is not None:
                    raise TfzooError(
                        f"The {self.name} toolchain does not start, though it was just set up "
                        f"again: {complaint}\ntarget.compile=false writes the IR without a blob."
                    )
        return self._python(arguments, seconds)

    def set_up(self) -> None:
        if (self.folder / _FINISHED).exists():
            return
        with self._lock():
            if not (self.folder / _FINISHED).exists():
                self._set_up_afresh()

    def _lock(self) -> BaseFileLock:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(f"{self.folder}.lock")

    def _complaint(self) -> str | None:
        """Returns why the self-test fails, or None where it passes."""
        try:
            done = self._python(["-I", "-c", self.self_test])
        except OSError as error:
            return str(error)
        return done.stdout.strip()[-300:] if done.returncode else None

    def _set_up_afresh(self) -> None:
        console.say(f"Setting up the {self.name} toolchain, once, in {self.folder}")
        shutil.rmtree(self.folder, ignore_errors=True)
        try:
            self._install()
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        (self.folder / _FINISHED).touch()

    def _install(self) -> None:
        import rattler

        async def create() -> None:
            virtual = rattler.VirtualPackage.detect()
            records = await rattler.solve(
                ["conda-forge"], _CONDA_PACKAGES, virtual_packages=virtual
            )
            await rattler.install(records, self.folder, show_progress=False)

        try:
            asyncio.run(create())
        except Exception as error:  # rattler's errors share no base class
            raise self._failure("conda-forge", str(error)) from error
        for flags, packages in (
            ([], self.packages),
            (["--no-deps"], self.packages_without_dependencies),
        ):
            if packages:
                done = self._python(["-m", "pip", "install", "--quiet", *flags, *packages])
                if done.returncode:
                    raise self._failure("PyPI", done.stdout.strip()[-600:])

    def _failure(self, origin: str, reason: str) -> TfzooError:
        return TfzooError(
            f"The {self.name} toolchain could not be set up from {origin}: {reason}\n"
            "It needs the network once. target.compile=false writes the IR without a blob."
        )

    def _python(
        self, arguments: list[str], seconds: float | None = None
    ) -> subprocess.CompletedProcess[str]:
        # The caller's Python settings would bring in packages built for another version.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("PYTHON")
        }
        environment |= {"LD_LIBRARY_PATH": str(self.folder / "lib"), "PYTHONNOUSERSITE": "1"}
        return subprocess.run(
            [str(self.folder / "bin" / "python"), *arguments],
            cwd=self.folder,  # a file in the caller's could run in place of one of its modules
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
