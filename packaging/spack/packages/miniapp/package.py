"""The Spack recipe. It builds the last commit of the checkout that it lies in."""

from pathlib import Path

from spack.package import CMakePackage, depends_on, variant, version


class Miniapp(CMakePackage):  # type: ignore[misc]
    """Bins, filters and correlates scientific arrays from a YAML deck, on Kokkos."""

    git = Path(__file__).resolve().parents[4].as_uri()

    version("main", branch="main")

    variant("backend", default="OpenMP", values=("OpenMP", "Serial", "CUDA"), description="Where kernels run")
    variant("netcdf", default=True, description="Read classic netCDF files")
    variant("gdal", default=True, description="Read rasters and write GeoTIFF")
    variant("fft", default=True, description="The fft stage, through FFTW (GPL) or cuFFT")
    variant("mpi", default=False, description="Split arrays across the ranks of an MPI job")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("googletest +gmock", type="test")

    depends_on("kokkos@3.4:4")
    depends_on("kokkos +openmp", when="backend=OpenMP")
    depends_on("kokkos +serial", when="backend=Serial")
    depends_on("kokkos +cuda +cuda_lambda +wrapper", when="backend=CUDA")
    depends_on("kokkos-kernels")
    depends_on("kokkos-kernels +blas", when="backend=OpenMP")
    depends_on("kokkos-kernels +cublas", when="backend=CUDA")

    depends_on("hdf5@1.10.7: +hl +szip ~mpi")
    depends_on("netcdf-c ~mpi", when="+netcdf")
    depends_on("gdal@3.1: +grib +jpeg +openjpeg +png +zstd", when="+gdal")
    depends_on("fftw +openmp ~mpi precision=float,double", when="+fft backend=OpenMP")
    depends_on("fftw ~mpi precision=float,double", when="+fft backend=Serial")
    depends_on("sleef", when="backend=OpenMP")
    depends_on("sleef", when="backend=Serial")
    depends_on("mpi", when="+mpi")
    depends_on("c-blosc@1.16:")
    depends_on("cli11")
    depends_on("fast-float")
    depends_on("fmt")
    depends_on("libdeflate")
    depends_on("liblzf")
    depends_on("libpng")
    depends_on("nlohmann-json")
    depends_on("pugixml")
    depends_on("random123")
    depends_on("udunits")
    depends_on("utf8proc")
    depends_on("yaml-cpp")
    depends_on("zlib-api")
    depends_on("zstd")

    def cmake_args(self) -> list[str]:
        """Return the options for CMake. Spack itself chooses the processor to build for."""
        return [
            self.define_from_variant("MINIAPP_BACKEND", "backend"),
            self.define_from_variant("MINIAPP_NETCDF", "netcdf"),
            self.define_from_variant("MINIAPP_GDAL", "gdal"),
            self.define_from_variant("MINIAPP_FFT", "fft"),
            self.define_from_variant("MINIAPP_MPI", "mpi"),
            self.define("BUILD_TESTING", self.run_tests),
        ]
