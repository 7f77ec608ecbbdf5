#include "assembler.h"

#include <lifeline/error.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <span>
#include <sstream>

namespace vm {
namespace {

using lifeline::Error;
using Words = std::span<const std::string>;
using Names = std::map<std::string, uint32_t>;

// `operands` has one letter for each operand:
//   R, I, V  a destination register for a reference, an integer, or either
//   r, i, v  a source of the same types: a register, null or a number
//   s        a string literal
//   l, c     a label, a class
//   f, g     a reference field, an integer field
//   p, m     a function, a method
//   *        any number of v
struct InstructionForm {
  std::string_view mnemonic;
  std::string_view operands;
  Op op;
};

// clang-format off
constexpr InstructionForm kInstructionForms[] = {
    {"move", "Rr", Op::kMove},             {"move", "Ii", Op::kMove},
    {"add", "Iii", Op::kAdd},              {"sub", "Iii", Op::kSubtract},
    {"mul", "Iii", Op::kMultiply},         {"div", "Iii", Op::kDivide},
    {"rem", "Iii", Op::kRemainder},        {"jump", "l", Op::kJump},
    {"jeq", "lrr", Op::kJumpIfEqual},      {"jeq", "lii", Op::kJumpIfEqual},
    {"jne", "lrr", Op::kJumpIfNotEqual},   {"jne", "lii", Op::kJumpIfNotEqual},
    {"jlt", "lii", Op::kJumpIfLess},       {"jge", "lii", Op::kJumpIfNotLess},
    {"call", "Vp*", Op::kCall},            {"send", "Vrm*", Op::kSend},
    {"apply", "Vr*", Op::kApply},          {"return", "v", Op::kReturn},
    {"new", "Rc", Op::kNew},               {"closure", "Rp*", Op::kClosure},
    {"get", "Rrf", Op::kGet},              {"get", "Irg", Op::kGet},
    {"put", "rfr", Op::kPut},              {"put", "rgi", Op::kPut},
    {"refs", "Ri", Op::kNewRefs},          {"ints", "Ri", Op::kNewInts},
    {"length", "Ir", Op::kLength},         {"load", "Vri", Op::kLoad},
    {"store", "riv", Op::kStore},          {"text", "Rs", Op::kLiteral},
    {"text", "Ri", Op::kDigits},           {"concat", "Rrr", Op::kConcat},
    {"compare", "Irr", Op::kCompare},      {"chars", "Rr", Op::kChars},
    {"print", "v", Op::kPrint},            {"spawn", "Ir", Op::kSpawn},
    {"join", "Ii", Op::kJoin},             {"lock", "r", Op::kLock},
    {"unlock", "r", Op::kUnlock},          {"wait", "r", Op::kWait},
    {"notify", "r", Op::kNotify},          {"collect", "", Op::kCollect},
};
// clang-format on

struct Line {
  int number;
  std::vector<std::string> words;  // A string keeps its opening quote.
};

std::vector<std::string> Tokenize(const std::string& text) {
  std::istringstream line(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text);
  // A file whose lines end in CR alone is read as one line, and a comment would hide all the rest.
  if (const size_t end = text.find('\r'); text.find_first_not_of('\r', end) != std::string::npos) {
    throw Error("lines end in CR alone; save the file with LF or CRLF");
  }
  std::vector<std::string> words;
  for (std::string word; (line >> std::ws).good() && line.peek() != ';'; words.push_back(word)) {
    const bool string = line.peek() == '"';
    if (!(line >> std::quoted(word))) throw Error("this string has no closing quote");
    if (!string && (word.contains("\u00A0") || word[0] == '\033')) {
      throw Error("this line has a no-break space or a colour code; paste it as plain text");
    }
    if (string) word.insert(word.begin(), '"');
  }
  return words;
}

std::string FormatRegisterSpellings(const std::string& name) { return "$" + name + " or %" + name; }

bool IsRegister(const std::string& word) { return word[0] == '$' || word[0] == '%'; }
bool IsRef(const std::string& word) { return word[0] == '$' || word == "null"; }
bool IsInt(const std::string& word) { return std::strchr("%-0123456789", word[0]) != nullptr; }

uint32_t FindName(const Names& names, const std::string& name, const std::string& kind) {
  const auto found = names.find(name);
  if (found == names.end()) throw Error("there is no " + kind + " '" + name + "'");
  return found->second;
}

void Declare(Names& names, const std::string& name, size_t index) {
  if (!names.emplace(name, index).second) throw Error("'" + name + "' is declared twice");
}

class Assembler {
 public:
  // The first pass declares the names, so that the second can use them in any order.
  Program Run(const std::string& path, std::istream& input) {
    try {
      std::vector<Line> lines;
      for (std::string text; std::getline(input, text);) {
        Line line{++line_, Tokenize(text)};
        if (!line.words.empty() && DeclareOrCount(line.words)) lines.push_back(std::move(line));
      }
      if (input.bad()) throw Error(std::strerror(errno));
      for (const Line& line : lines) {
        line_ = line.number;
        line.words[0] == "func" ? BeginFunction(line.words) : Emit(line.words);
      }
      program_.main = FindName(functions_, "main", "function");
    } catch (const Error& error) {
      throw Error(path + ":" + std::to_string(line_) + ": " + error.what());
    }
    program_.path = path;
    return std::move(program_);
  }

 private:
  // Returns whether the second pass needs the line.
  bool DeclareOrCount(Words words) {
    if (words[0] == "class" || words[0] == "func") {
      if (words.size() < 2) throw Error("give this " + words[0] + " a name");
      words[0] == "class" ? DeclareClass(words[1], words.subspan(2)) : DeclareFunction(words[1]);
      return words[0] == "func";
    }
    if (labels_.empty()) throw Error("'" + words[0] + "' is outside a function; start with func");
    const bool label = words.size() == 1 && words[0].ends_with(':');
    if (label) Declare(labels_.back(), words[0].substr(0, words[0].size() - 1), instruction_count_);
    if (!label) ++instruction_count_;
    return !label;
  }

  void DeclareClass(const std::string& name, Words rest) {
    Class type{name};
    if (rest.size() >= 2 && rest[0] == "extends") {
      type.super = FindName(classes_, rest[1], "earlier class");
      rest = rest.subspan(2);
    }
    for (const std::string& field : rest) {
      if (!IsRegister(field)) throw Error("write a field as " + FormatRegisterSpellings(field));
      Declare(fields_, name + "." + field.substr(1), program_.fields.size());
      AddField(type, field.substr(1), IsRef(field));
    }
    Declare(classes_, name, program_.classes.size());
    program_.classes.push_back(std::move(type));
  }

  // `type` must be the class that is appended to `program_.classes` next.
  void AddField(Class& type, const std::string& name, bool ref) {
    type.fields.push_back(program_.fields.size());
    program_.fields.push_back({name, ref, static_cast<uint32_t>(program_.classes.size())});
  }

  void DeclareFunction(const std::string& name) {
    const auto index = static_cast<uint32_t>(program_.functions.size());
    Declare(functions_, name, index);
    if (const size_t dot = name.find('.'); dot != std::string::npos) {
      Class& owner = program_.classes[FindName(classes_, name.substr(0, dot), "earlier class")];
      owner.methods[Intern(name.substr(dot + 1))] = index;
    }
    program_.functions.emplace_back().name = name;
    labels_.emplace_back();
    instruction_count_ = 0;
  }

  uint32_t Intern(const std::string& text) {
    const auto [entry, added] = strings_.emplace(text, program_.strings.size());
    if (added) program_.strings.push_back(text);
    return entry->second;
  }

  void BeginFunction(Words words) {
    current_function_ = functions_[words[1]];
    registers_ = {{"null", 0}};
    for (const std::string& parameter : words.subspan(2)) {
      if (!IsRegister(parameter)) throw Error("write " + FormatRegisterSpellings(parameter));
      function().parameters.push_back(ResolveDestination(parameter));
    }
  }

  Function& function() { return program_.functions[current_function_]; }

  Operand ResolveDestination(const std::string& word) {
    const bool ref = IsRef(word);
    const auto [entry, added] =
        registers_.emplace(word, ref ? function().ref_count : function().ints.size());
    if (added && ref) ++function().ref_count;
    if (added && !ref) function().ints.push_back(0);
    return {entry->second, ref};
  }

  Operand ResolveSource(const std::string& word) {
    if (IsRegister(word) || IsRef(word)) {
      return {FindName(registers_, word, "earlier write to"), IsRef(word)};
    }
    const Operand literal = ResolveDestination(word);
    const char* const end = word.data() + word.size();
    const auto [parsed_end, error] =
        std::from_chars(word.data(), end, function().ints[literal.index]);
    if (parsed_end != end || error != std::errc())
      throw Error("'" + word + "' is no 64-bit integer");
    return literal;
  }

  bool Matches(char letter, const std::string& word) const {
    if (std::isupper(letter) != 0 && !IsRegister(word)) return false;
    switch (std::tolower(letter)) {
      case 'r':
        return IsRef(word);
      case 'i':
        return IsInt(word);
      case 'v':
      case '*':
        return IsRef(word) || IsInt(word);
      case 's':
        return word[0] == '"';
      case 'f':
      case 'g':
        return program_.fields[FindName(fields_, word, "field")].ref == (letter == 'f');
      default:
        return true;
    }
  }

  bool Matches(const InstructionForm& form, Words words) const {
    const std::string_view letters = form.operands;
    const bool is_variadic = letters.ends_with('*');
    if (is_variadic ? words.size() < letters.size() - 1 : words.size() != letters.size())
      return false;
    for (size_t i = 0; i < words.size(); ++i) {
      if (!Matches(letters[std::min(i, letters.size() - 1)], words[i])) return false;
    }
    return true;
  }

  Operand Resolve(char letter, const std::string& word) {
    if (letter == 's') return {Intern(word.substr(1))};
    if (letter == 'm') return {Intern(word)};
    if (letter == 'l') return {FindName(labels_[current_function_], word, "label")};
    if (letter == 'c') return {FindName(classes_, word, "class")};
    if (letter == 'p') return {FindName(functions_, word, "function")};
    if (letter == 'f' || letter == 'g') return {FindName(fields_, word, "field")};
    return std::isupper(letter) != 0 ? ResolveDestination(word) : ResolveSource(word);
  }

  void Emit(Words line) {
    const Words words = line.subspan(1);
    const InstructionForm* const form =
        std::ranges::find_if(kInstructionForms, [&](const InstructionForm& form) {
          return form.mnemonic == line[0] && Matches(form, words);
        });
    if (form == std::end(kInstructionForms)) {
      throw Error("no instruction '" + line[0] + "' takes these operands; README.md lists them");
    }
    Instruction instruction{form->op, line_, {}, {}, {}, {}};
    Operand* const fixed[] = {&instruction.a, &instruction.b, &instruction.c};
    const size_t count = std::min(form->operands.find('*'), words.size());
    for (const std::string& word : words.subspan(count))
      instruction.arguments.push_back(ResolveSource(word));
    // Resolve the destination last, so that the instruction's own sources cannot count it as
    // written.
    for (size_t i = count; i-- > 0;) *fixed[i] = Resolve(form->operands[i], words[i]);
    if (form->op == Op::kClosure) instruction.b = {DeclareClosure(instruction)};
    function().code.push_back(std::move(instruction));
  }

  // Each `closure` instruction gets its own class, with one field for each captured value.
  uint32_t DeclareClosure(const Instruction& instruction) {
    Class type{.name = "closure of " + program_.functions[instruction.b.index].name,
               .body = instruction.b.index};
    for (const Operand& captured : instruction.arguments) {
      AddField(type, std::to_string(type.fields.size()), captured.ref);
    }
    program_.classes.push_back(std::move(type));
    return program_.classes.size() - 1;
  }

  Program program_;
  Names functions_, classes_, fields_, strings_, registers_;
  std::vector<Names> labels_;     // Indexed like Program::functions.
  size_t instruction_count_ = 0;  // In the function that was declared last.
  uint32_t current_function_ = 0;
  int line_ = 0;
};

}  // namespace

Program Assemble(const std::string& path) {
  std::ifstream input(path);
  if (!input) throw Error("cannot read " + path + ": " + std::strerror(errno));
  return Assembler().Run(path, input);
}

}  // namespace vm
