// Each property reads back what it was given, and leaves the others at their defaults.
#include <map>
#include <regex>

#include "tests/gst/element_test.h"

namespace jp2cuda::testing {
namespace {

using PropertyTexts = std::map<std::string, std::string>;

PropertyTexts read_properties(const Pipeline& pipeline, const PropertyTexts& named) {
  PropertyTexts texts;
  for (const auto& [property, unused] : named) {
    GValue value = G_VALUE_INIT;
    g_object_get_property(G_OBJECT(pipeline.element("dec")), property.c_str(), &value);
    gchar* text = gst_value_serialize(&value);
    texts[property] = std::regex_replace(text, std::regex(" |\\(int\\)"), "");
    g_free(text);
    g_value_unset(&value);
  }
  return texts;
}

TEST(Properties, EachReadsBackWhatItWasGivenAndChangesNoOther) {
  const std::vector<std::array<std::string, 3>> defaults_and_others{
      {"backend", "auto", "cpu"},
      {"cuda-device-id", "-1", "3"},
      {"max-frames-in-flight", "0", "7"},
      {"max-threads", "0", "5"},
      {"max-slice-threads", "0", "6"},
      {"max-memory", "0", "50000000000"},
      {"max-cached-memory", "18446744073709551615", "0"},
      {"reduce", "0", "4"},
      {"max-layers", "0", "9"},
      {"region", "<>", "<1,2,3,4>"},
      {"max-pixels", "0", "60000000000"},
      {"components", "<>", "<3,2,1>"},
      {"color-space", "auto", "xyz"},
      {"range", "auto", "limited"},
      {"matrix", "auto", "bt2020"},
      {"color-management", "true", "false"},
      {"adapt-cinema-white", "false", "true"},
      {"convert-xyz", "true", "false"},
      {"stage-timing", "false", "true"}};
  PropertyTexts defaults;
  for (const auto& [property, initial, other] : defaults_and_others) defaults[property] = initial;
  const Pipeline pipeline("jp2cudadec name=dec ! fakesink");
  for (const auto& [property, initial, other] : defaults_and_others) {
    EXPECT_EQ(read_properties(pipeline, defaults), defaults) << "before " << property;
    PropertyTexts expected = defaults;
    pipeline.set("dec", property, expected[property] = other);
    EXPECT_EQ(read_properties(pipeline, defaults), expected);
    pipeline.set("dec", property, initial);
  }

  const PropertyTexts twins{{"lowres", "1/2-size"}, {"reduce", "1"}};
  pipeline.set("dec", "lowres", "1/2-size");
  EXPECT_EQ(read_properties(pipeline, twins), twins);
  pipeline.set("dec", "reduce", "4");
  EXPECT_EQ(read_properties(pipeline, twins)["lowres"], "1/4-size");
}

}  // namespace
}  // namespace jp2cuda::testing
