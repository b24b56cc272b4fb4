// JP2CUDA_BACKEND, in the library and in the element.
#include "tests/gst/element_test.h"
#include "tests/support/c_api.h"

namespace jp2cuda::testing {
namespace {

class BackendVariable : public ::testing::Test {
 protected:
  ~BackendVariable() override { g_unsetenv("JP2CUDA_BACKEND"); }

  static void set(const char* value) { g_setenv("JP2CUDA_BACKEND", value, TRUE); }

  static std::string decoding(const std::string& properties = "") {
    return "filesrc location=" + media("frame0.j2c") + " ! jp2cudadec name=dec " + properties + " ! fakesink";
  }
};

TEST_F(BackendVariable, IsWhatAutoMeansInTheLibrary) {
  const std::pair<const char*, Backend> cases[] = {{"", Backend::automatic},
                                                   {"auto", Backend::automatic},
                                                   {"cuda", Backend::cuda},
                                                   {"cpu", Backend::cpu},
                                                   {" Emulated\n", Backend::emulated}};
  for (const auto& [value, backend] : cases) {
    set(value);
    EXPECT_EQ(value_of(resolve(Backend::automatic)), backend);
    EXPECT_EQ(probe(Backend::automatic).message, probe(backend).message);
    jp2cuda_backend resolved = -1;
    EXPECT_EQ(jp2cuda_backend_resolve(JP2CUDA_BACKEND_AUTO, &resolved, nullptr), JP2CUDA_OK);
    EXPECT_EQ(Backend(resolved), backend);
  }
  EXPECT_EQ(value_of(Decoder::create()).backend(), Backend::emulated);
  EXPECT_EQ(value_of(Decoder::create({Backend::cpu})).backend(), Backend::cpu);
}

TEST_F(BackendVariable, IsWhatAutoMeansInTheElementWhichThenDoesNotWarn) {
  for (const char* backend : {"cpu", "emulated"}) {
    set(backend);
    Pipeline pipeline(decoding());
    const Ending ending = pipeline.play();
    EXPECT_EQ(ending.error, "");
    EXPECT_EQ(ending.warnings, std::vector<std::string>());
    EXPECT_EQ(pipeline.backend(), backend);
  }
}

TEST_F(BackendVariable, CudaDoesNotFallBack) {
  if (probe(Backend::cuda).ok()) GTEST_SKIP() << "this host has a GPU";
  set("cuda");
  EXPECT_TRUE(is_refused(Decoder::create().status(), Code::no_device, "no GPU"));
  EXPECT_NE(Pipeline(decoding()).play().error.find("no GPU"), std::string::npos);
}

TEST_F(BackendVariable, ABadValueIsAnErrorUnlessABackendIsNamed) {
  constexpr const char* kMessage = "JP2CUDA_BACKEND must be auto, cuda or cpu, not 'fast'";
  set("fast");
  EXPECT_TRUE(is_refused(probe(Backend::automatic), Code::bad_request, kMessage));
  EXPECT_TRUE(is_refused(Decoder::create().status(), Code::bad_request, kMessage));
  EXPECT_NE(Pipeline(decoding()).play().error.find(kMessage), std::string::npos);
  EXPECT_EQ(Pipeline(decoding("backend=cpu")).play().error, "");
}

}  // namespace
}  // namespace jp2cuda::testing
