"""The Conan 2 recipe: the core, the lock-free queue and the stream for Beast. See docs/installation.md."""

# Conan is not installed beside mypy.
# mypy: allow-subclassing-any, disable-error-code="import-not-found"

import re
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout


class Millrace(ConanFile):
    name = "millrace"
    description = "A bounded, elastic thread pool for Boost.Asio"
    topics = ("asio", "thread-pool", "executor")
    package_type = "library"
    # Conan replaces these two with objects of its own.
    settings: Any = ("os", "arch", "compiler", "build_type")
    options: Any = {"shared": [True, False], "system_boost": [True, False]}
    default_options = {"shared": False, "system_boost": False}
    test_package_folder = "tests/package/conan"
    exports_sources = ("CMakeLists.txt", "adapters/*", "cmake/*", "include/*", "src/*")

    def set_version(self) -> None:
        text = (Path(self.recipe_folder) / "CMakeLists.txt").read_text()
        self.version = re.findall(r"project\(millrace VERSION (\S+)", text)[0]

    def requirements(self) -> None:
        if not self.options.system_boost:
            self.requires("boost/[>=1.81.0 <2]", transitive_headers=True, libs=False)

    def validate(self) -> None:
        check_min_cppstd(self, 20)
        if self.settings.os == "Windows" and self.options.shared:
            raise ConanInvalidConfiguration("Millrace cannot be a DLL. Pass -o 'millrace/*:shared=False'.")

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        for part in ("TESTS", "EXAMPLES", "PROMETHEUS", "ADMIN", "CRON", "STACKTRACE", "OPENTELEMETRY"):
            toolchain.cache_variables[f"MILLRACE_BUILD_{part}"] = False
        toolchain.generate()
        CMakeDeps(self).generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()

    def package_info(self) -> None:
        core = self.cpp_info.components["core"]
        core.set_property("cmake_target_name", "millrace::millrace")
        core.libs = ["millrace"]
        if not self.options.system_boost:
            core.requires = ["boost::headers"]
        if self.settings.os == "Windows":
            core.system_libs = ["ws2_32", "mswsock"]
        elif self.settings.os in ("Linux", "FreeBSD"):
            core.system_libs = ["pthread"]

        lockfree = self.cpp_info.components["lockfree"]
        lockfree.libs = ["millrace_lockfree"]
        lockfree.requires = ["core"]

        beast = self.cpp_info.components["beast"]
        beast.libdirs = []
        beast.requires = ["core"]
        # Conan's target for the whole package would otherwise have the core's name.
        self.cpp_info.set_property("cmake_target_name", "millrace::all")
