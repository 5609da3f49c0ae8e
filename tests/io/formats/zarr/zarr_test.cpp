#include <blosc.h>
#include <zstd.h>

#include "io/formats/hdf5/fixture.hpp"
#include "io/formats/reading.hpp"
#include "io/support/decompression.hpp"

namespace miniapp::test {
namespace {

std::string packed_by(const std::string& codec, const std::string& plain) {
  std::string packed(plain.size() + 1024, '\0');
  packed.resize(codec == "zstd" ? ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1)
                                : to_size(blosc_compress_ctx(5, 1, 4, plain.size(), plain.data(), packed.data(),
                                                             packed.size(), "lz4", 0, 1)));
  return packed;
}

std::string with_checksum(const std::string& bytes) {
  return bytes + bytes_of_numbers<std::uint32_t>({io::crc32c(bytes)});
}

class ZarrReading : public TempDirTest {
 protected:
  static void put_in_store(const std::string& name, const std::string& bytes) {
    std::filesystem::create_directories(std::filesystem::path("s/" + name).parent_path());
    put("s/" + name, bytes);
  }

  static void version_2(const std::string& name, const std::string& keys, const std::string& attributes = "{}") {
    put_in_store(".zgroup", R"({"zarr_format": 2})");
    put_in_store(name + "/.zarray",
                 R"({"zarr_format": 2, "filters": null, "order": "C", "compressor": null, )" + keys + "}");
    put_in_store(name + "/.zattrs", attributes);
  }

  static void version_3(const std::string& keys) {
    put_in_store("zarr.json", R"({"zarr_format": 3, "node_type": "group"})");
    put_in_store(
        "u/zarr.json",
        R"({"zarr_format": 3, "node_type": "array", "chunk_key_encoding": {"name": "default"}, )" + keys + "}");
  }
};

// This is the check value in the catalogue of CRC algorithms.
TEST(Checksum, IsThatOfCastagnoli) { EXPECT_EQ(io::crc32c("123456789"), 0xE3069283U); }

TEST_F(ZarrReading, ChunksAreDecodedInEitherOrderAndAMissingOneIsFilled) {
  for (const std::string codec : {"zstd", "blosc"}) {
    version_2(
        "u",
        R"("shape": [2, 3], "chunks": [2, 2], "dtype": "<f4", "fill_value": 7, "order": "F", "compressor": {"id": ")" +
            codec + "\"}");
    const std::string chunk = packed_by(codec, bytes_of_numbers<float>({1, 2, 3, 4}));
    put_in_store("u/0.0", chunk);
    EXPECT_TRUE(file_gives("s", "u", "[[1, 3, 7], [2, 4, 7]]"));
    EXPECT_TRUE(file_gives("s", "{from: u, slice: '::-1, ::2'}", "[[2, 7], [1, 7]]"));
    put_in_store("u/0.0", chunk.substr(0, chunk.size() - 1));
    EXPECT_THAT(file_error("s", "u"), contains_all({"exit 1", "chunk 0.0", "truncated"}));
  }
}

TEST_F(ZarrReading, TheFillValueMarksMissingDataOnlyBesideDimensions) {
  const std::string keys = R"("shape": [3], "chunks": [3], "dtype": ">i2", "fill_value": 256)";
  version_2("plain", keys);
  version_2("t", keys,
            R"({"_ARRAY_DIMENSIONS": ["x"], "scale_factor": 0.5, "valid_max": Infinity, "long_name": "a \"NaN"})");
  version_2("x", R"("shape": [3], "chunks": [3], "dtype": "<f8", "fill_value": NaN)",
            R"({"_ARRAY_DIMENSIONS": ["x"], "units": "m"})");
  for (const char* chunk : {"plain/0", "t/0"}) put_in_store(chunk, {0, 2, 1, 0, 0, 6});
  put_in_store("x/0", bytes_of_numbers<double>({10, 20, 30}));
  EXPECT_TRUE(file_gives("s", "plain", "[2, 256, 6]"));
  EXPECT_TRUE(file_gives("s", "t", "[1, nan, 3]"));
  const Array array = planned_array(read_r("s", "t"), "r");
  EXPECT_THAT(array.axes[0].coordinates.value().values(3), testing::ElementsAre(10, 20, 30));
  EXPECT_EQ(text_of(array.units.attributes, "long_name"), "a \"NaN");
}

TEST_F(ZarrReading, AShardIsReadThroughItsCheckedIndex) {
  version_3(
      R"("shape": [7], "data_type": "float64", "fill_value": "0x4000000000000000", "attributes": {"_FillValue": "AAAAAAAAEEA="},
      "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [6]}},
      "codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [2], "codecs": ["bytes"], "index_codecs": ["bytes", "crc32c"]}}])");
  const std::string data = bytes_of_numbers<double>({5, 6, 3, 4});
  const std::string shard = data + with_checksum(bytes_of_numbers<Index>({16, 16, -1, -1, 0, 16}));
  put_in_store("u/c/0", shard);
  EXPECT_TRUE(file_gives("s", "u", "[3, nan, 2, 2, 5, 6, 2]"));
  for (const std::string& damaged :
       {shard.substr(0, shard.size() - 8), data + with_checksum(bytes_of_numbers<Index>({24, 16, -1, -1, 0, 16}))}) {
    put_in_store("u/c/0", damaged);
    EXPECT_THAT(file_error("s", "u"), contains_all({"exit 1", "chunk c/0", "damaged"}));
  }
}

TEST_F(ZarrReading, TranspositionsAreUndone) {
  version_3(R"("shape": [2, 1, 3], "data_type": "uint8", "fill_value": 0,
      "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2, 1, 3]}},
      "codecs": [{"name": "transpose", "configuration": {"order": [2, 0, 1]}}, {"name": "bytes"}, {"name": "crc32c"}])");
  put_in_store("u/c/0/0/0", with_checksum({1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(file_gives("s", "u", "[[[1, 3, 5]], [[2, 4, 6]]]"));
  EXPECT_TRUE(file_gives("s/u", "anything", "[[[1, 3, 5]], [[2, 4, 6]]]"));
}

TEST_F(ZarrReading, MetadataThatCannotBeFollowedIsRefused) {
  for (const auto& [keys, cause] : {std::pair{R"("chunks": [0])", "not valid"},
                                    {R"("chunks": [1, 1])", "do not fit"},
                                    {R"("chunks": [100000000000])", "4 GiB"},
                                    {R"("filters": [{"id": "delta"}])", "\"delta\""},
                                    {R"("dtype": "<U3")", "not a number"},
                                    {R"("shape": [)", "truncated"}}) {
    version_2("u", std::string(R"("shape": [3], "chunks": [3], "dtype": "<f4", "fill_value": 0, )") + keys);
    EXPECT_THAT(file_error("s", "u"), contains_all({"exit 1", cause}));
  }
}

// The small chunks go through HDF5's filter, and the large ones past it.
TEST_F(Hdf5Reading, BloscAndZstdChunksAreDecoded) {
  std::string stages;
  for (const auto& [codec, filter] : {std::pair{"blosc", 32001}, {"zstd", 32015}}) {
    for (const hsize_t size : {8U, 2048U}) {
      const std::string name = fmt::format("{}{}", codec, size);
      std::vector<float> values(size);
      for (std::size_t i = 0; i < size; ++i) values[i] = static_cast<float>(i);
      const Id creation(H5Pcreate(H5P_DATASET_CREATE));
      H5Pset_chunk(creation, 1, &size);
      H5Pset_filter(creation, filter, H5Z_FLAG_OPTIONAL, 0, nullptr);
      const Id made(H5Dcreate2(file(), name.c_str(), H5T_NATIVE_FLOAT, io::hdf5::make_space({length(values)}),
                               H5P_DEFAULT, creation, H5P_DEFAULT));
      const std::string packed = packed_by(codec, bytes_of_numbers(values));
      const hsize_t corner = 0;
      ASSERT_GE(H5Dwrite_chunk(made, H5P_DEFAULT, 0, &corner, packed.size(), packed.data()), 0);
      stages += read_r("in.h5", name) + "  - expect: {in: r, equals: 'coord(r, 0)'}";
    }
  }
  EXPECT_TRUE(holds(read_stage_for("zstd8") + stages));
}

}  // namespace
}  // namespace miniapp::test
