"""Builds and runs the consumer project against the package that `conan create` has just made."""

from pathlib import Path

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, cmake_layout


class Consumer(ConanFile):
    settings = ("os", "arch", "compiler", "build_type")
    generators = ("CMakeDeps", "CMakeToolchain")

    def requirements(self) -> None:
        self.requires(self.tested_reference_str)

    def layout(self) -> None:
        cmake_layout(self, src_folder="../consumer")

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure(variables={"COMPONENTS": "lockfree;beast"})
        cmake.build()

    def test(self) -> None:
        if can_run(self):
            for program in ("consumer", "lockfree", "beast"):
                self.run(str(Path(self.build_folder) / self.cpp.build.bindir / program), env="conanrun")
