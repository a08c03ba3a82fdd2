#include "common/recipe/setting.h"

#include "common/recipe/recipe.h"
#include "common/recipe/yaml.h"
#include "tests/support/support.h"

namespace tarmill::recipe {
namespace {

std::string batch_error(const std::string& yaml) {
  return message_of<UsageError>([&] {
    Value recipe = parse_yaml(yaml, "r.yaml", Lines::numbered);
    const Setting batch = open_recipe(recipe).key("batch");
    batch.declare("{micro: 128}");
    return batch.key("micro").integer(1, 1000);
  });
}

}  // namespace

TEST(Setting, ErrorsGiveTheLineTheKeyAndTheCure) {
  EXPECT_THAT(batch_error("seed: 1\nbatch:\n  mirco: 4\n"),
              HasSubstr("r.yaml:3: batch.mirco: unknown key. Did you mean 'micro'?"));
  EXPECT_THAT(batch_error("bacth: {}"), HasSubstr("Did you mean 'batch'?"));
  EXPECT_EQ(batch_error("batch: {micro: 1.5}"),
            "r.yaml:1: batch.micro: expected a whole number from 1 to 1000, but found 1.5.");
  EXPECT_THAT(batch_error("seed: 1\nseed: 2"),
              HasSubstr("r.yaml:2: the key 'seed' is given twice"));
  EXPECT_THAT(batch_error("seed: 1\n---\nseed: 2"), HasSubstr("r.yaml:3: a second YAML document"));
  EXPECT_THAT(batch_error("batch: [1"), HasSubstr("not valid YAML"));
}

TEST(Setting, ReadingLeavesTheResolvedTree) {
  Value tree = parse_yaml("{b: 5e1, c: auto}");
  const Setting root(tree);
  root.declare("{a: [1, 2], b: 0, c: auto}");
  root.key("c").resolve_auto("7");
  EXPECT_EQ(root.key("b").integer(50, 50), 50);
  EXPECT_EQ(to_inline_yaml(tree), "{a: [1, 2], b: 5e1, c: 7}");
}

TEST(Yaml, AnyTextSurvivesBeingSaved) {
  for (const char* text :
       {"null", "~", "a: b", "{0..9}.tar", "*.tar", "# x", " x ", "'\"", "a\nb", "猫"}) {
    Value tree;
    tree.put("k", Value::scalar(text));
    EXPECT_THAT(differences(parse_yaml(to_yaml(tree)), tree), ElementsAre()) << text;
  }
}

TEST(Yaml, AliasesCannotGrowATreePastTheLimit) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 20; ++i)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(message_of<UsageError>([&] { return parse_yaml(bomb); }), HasSubstr("at most"));
}

TEST(Yaml, AliasesCannotRepeatALongTextPastTheLimit) {
  const auto repeated = [](int times) {
    std::string recipe = "a: &a " + std::string(500'000, 'x') + "\nb: [";
    for (int i = 0; i < times; ++i) recipe += "*a, ";
    return parse_yaml(recipe + "]");
  };
  EXPECT_EQ(repeated(10).children.back().children.size(), 10);
  EXPECT_THAT(message_of<UsageError>([&] { return repeated(10'000); }),
              HasSubstr("32.0 MB of text"));
}

TEST(Value, NumbersDifferByValueAndListsAsAWhole) {
  EXPECT_THAT(differences(parse_yaml("{a: 5e6, b: {c: [1, 2], d: 9007199254740993}, e: 1}"),
                          parse_yaml("{a: 5_000_000, b: {c: [1, 3], d: 9007199254740992}, f: 1}")),
              ElementsAre("b.c", "b.d", "e", "f"));
}

TEST(RecipeArguments, ValuesAreYamlAndShardPatternsAreText) {
  const std::vector<std::string> words{"a.b=[flip]",  "a.c=s-{0..9}.tar", "d=*.tar",
                                       "e={x,y}.tar", "f={g: 1}",         "f.h=x=y"};
  const Value expected = parse_yaml(
      "{a: {b: [flip], c: 's-{0..9}.tar'}, d: '*.tar', e: '{x,y}.tar', f: {g: 1, h: x=y}}");
  EXPECT_THAT(differences(RecipeArguments(words).load(), expected), ElementsAre());
}

}  // namespace tarmill::recipe
