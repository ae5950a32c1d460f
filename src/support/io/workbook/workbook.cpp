#include "support/io/workbook/workbook.h"

#include <expat.h>

#include <cmath>
#include <exception>
#include <filesystem>
#include <utility>

#include "support/error.h"
#include "support/io/workbook/zip_archive.h"
#include "support/text.h"

namespace convrig {
namespace {

constexpr int kDeepestXml = 64;
constexpr size_t kLongestXmlTag = size_t{1} << 20;
constexpr int64_t kMostXmlElements = 4'000'000;
constexpr size_t kMostSheets = 1000;
constexpr int64_t kMostRows = 1 << 20;
constexpr size_t kMostColumns = 1 << 14;

std::string_view without_namespace(std::string_view name) { return name.substr(name.find(':') + 1); }

struct XmlElement {
  std::string_view name;
  const char** attributes;

  std::string_view attribute(std::string_view key) const {
    for (const char** pair = attributes; *pair != nullptr; pair += 2) {
      if (without_namespace(pair[0]) == key) return pair[1];
    }
    return {};
  }
};

// Parses one member, and hands over each element as it opens, and as it closes with the text since the last tag.
class XmlReader {
 public:
  using Open = std::function<void(const XmlElement&)>;
  using Close = std::function<void(std::string_view name, const std::string& text)>;

  explicit XmlReader(ZipArchive& archive) : archive_(archive) {}

  void read(const std::string& member, Open open, Close close = nullptr) {
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate(nullptr),
                                                                              XML_ParserFree);
    open_ = std::move(open);
    close_ = std::move(close);
    parser_ = parser.get();
    XML_SetUserData(parser_, this);
    XML_SetElementHandler(
        parser_,
        [](void* self, const char* name, const char** attributes) {
          guarded(self, [&](XmlReader& reader) { reader.begin_element({without_namespace(name), attributes}); });
        },
        [](void* self, const char* name) {
          guarded(self, [&](XmlReader& reader) { reader.end_element(without_namespace(name)); });
        });
    XML_SetCharacterDataHandler(parser_, [](void* self, const char* text, int size) {
      guarded(self, [&](XmlReader& reader) { reader.text_.append(text, static_cast<size_t>(size)); });
    });
    // Without one there are no entities to expand.
    XML_SetStartDoctypeDeclHandler(parser_, [](void* self, const char*, const char*, const char*, int) {
      guarded(self, [](XmlReader&) { throw Error("the workbook has a DOCTYPE, which no spreadsheet writes"); });
    });
    archive_.unpack(member, [&](std::string_view part) { parse(part, member); });
    parse({}, member);
  }

 private:
  // No exception may pass through expat.
  template <typename Step>
  static void guarded(void* self, Step step) {
    XmlReader& reader = *static_cast<XmlReader*>(self);
    if (reader.failure_) return;
    try {
      reader.unreported_ = 0;
      step(reader);
    } catch (...) {
      reader.failure_ = std::current_exception();
      XML_StopParser(reader.parser_, XML_FALSE);
    }
  }

  void parse(std::string_view part, const std::string& member) {
    if ((unreported_ += part.size()) > kLongestXmlTag)
      throw Error("the workbook has a tag that is longer than the limit of {} MiB", kLongestXmlTag >> 20);
    const XML_Status status = XML_Parse(parser_, part.data(), static_cast<int>(part.size()), part.empty() ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    if (status == XML_STATUS_OK) return;
    throw Error("the workbook's {} is damaged: {}", in_quotes(member), XML_ErrorString(XML_GetErrorCode(parser_)));
  }

  void begin_element(const XmlElement& element) {
    if (++depth_ > kDeepestXml) throw Error("the workbook's XML is nested deeper than the limit of {}", kDeepestXml);
    if (++elements_ > kMostXmlElements)
      throw Error("the workbook has more XML elements than the limit of {}", kMostXmlElements);
    text_.clear();
    open_(element);
  }

  void end_element(std::string_view name) {
    --depth_;
    if (close_) close_(name, text_);
    text_.clear();
  }

  ZipArchive& archive_;
  XML_Parser parser_ = nullptr;
  Open open_;
  Close close_;
  std::string text_;
  int depth_ = 0;
  int64_t elements_ = 0;
  size_t unreported_ = 0;
  std::exception_ptr failure_;
};

// From 0, for the "AB" of "AB12".
size_t column_of(std::string_view reference) {
  size_t column = 0;
  for (size_t i = 0; i < reference.size() && is_letter(reference[i]) && column <= kMostColumns; ++i)
    column = 26 * column + static_cast<size_t>(reference[i] & 0x1F);
  return column - 1;
}

// A stored number is exact, so "1.02E3" is not the rounded one that it would be in a CSV file.
std::string stored_number(const std::string& text) {
  const auto number = to_real(trim(text));
  return number && std::abs(*number) < 0x1p53 && *number == std::trunc(*number) ? fmt::format("{:.0f}", *number) : text;
}

class WorkbookReader {
 public:
  explicit WorkbookReader(std::string bytes) : archive_(std::move(bytes)) {}

  std::vector<Worksheet> read() {
    if (!archive_.has("xl/workbook.xml"))
      throw Error("it is a zip archive, but no .xlsx workbook; unpack it, or save the sheet as CSV");
    std::map<std::string, std::string, std::less<>> members;
    std::string strings;
    xml_.read("xl/_rels/workbook.xml.rels", [&](const XmlElement& element) {
      const std::string_view type = element.attribute("Type");
      if (!type.ends_with("/worksheet") && !type.ends_with("/sharedStrings")) return;
      if (members.size() > ZipArchive::kMostMembers) throw Error("the workbook names more parts than it can hold");
      const std::string_view target = element.attribute("Target").substr(0, 256);
      (type.ends_with("/worksheet") ? members[std::string(element.attribute("Id"))] : strings) =
          (std::filesystem::path("/xl") / target).lexically_normal().relative_path().string();
    });
    std::vector<std::pair<Worksheet, std::string>> listed;
    xml_.read("xl/workbook.xml", [&](const XmlElement& element) {
      const std::string_view recalculate = element.name == "calcPr" ? element.attribute("fullCalcOnLoad") : "";
      if (recalculate == "1" || recalculate == "true") awaits_calculation_ = true;
      const auto member = element.name == "sheet" ? members.find(element.attribute("id")) : members.end();
      if (member == members.end()) return;
      if (listed.size() == kMostSheets) throw Error("the workbook has more sheets than the limit of {}", kMostSheets);
      const bool is_hidden = contains(to_lower(element.attribute("state")), "hidden");
      listed.emplace_back(Worksheet{std::string(element.attribute("name")), is_hidden}, member->second);
    });
    if (!strings.empty()) read_strings(strings);
    std::vector<Worksheet> sheets;
    for (auto& [sheet, member] : listed) {
      if (!sheet.is_hidden) read_cells(member, sheet.text);
      sheets.push_back(std::move(sheet));
    }
    return sheets;
  }

 private:
  // A text is in runs, among which rPh only shows how it is pronounced.
  void note_phonetics(std::string_view name, bool opens) {
    if (name == "rPh") in_phonetics_ = opens;
  }

  void read_strings(const std::string& member) {
    xml_.read(
        member,
        [&](const XmlElement& element) {
          note_phonetics(element.name, true);
          if (element.name == "si") strings_.emplace_back();
        },
        [&](std::string_view name, const std::string& text) {
          note_phonetics(name, false);
          if (name == "t" && !in_phonetics_ && !strings_.empty()) strings_.back() += text;
        });
  }

  std::string value_of(std::string_view type, const std::string& stored) const {
    if (type == "b") return stored == "0" ? "false" : "true";
    if (type != "s") return type.empty() || type == "n" ? stored_number(stored) : stored;
    const int64_t index = to_integer(trim(stored)).value_or(-1);
    if (index < 0 || index >= std::ssize(strings_)) throw Error("the workbook is damaged: a cell's text is missing");
    return strings_[static_cast<size_t>(index)];
  }

  // Cells can share one text, and can lie far apart, so a small sheet can have much.
  void count_text(size_t size) {
    if ((text_size_ += size) > ZipArchive::kMaxBytes)
      throw Error("the workbook's cells hold more than the limit of {} MiB", ZipArchive::kMaxBytes >> 20);
  }

  void read_cells(const std::string& member, std::string& out) {
    int64_t row = 0;
    size_t column = 0;
    size_t tabs = 0;
    std::string type;
    std::string value;
    const auto open = [&](const XmlElement& element) {
      note_phonetics(element.name, true);
      if (element.name == "row") {
        const int64_t next = std::max(to_integer(element.attribute("r")).value_or(0), row + 1);
        if (next > kMostRows) throw Error("a sheet has more rows than the limit of {}", kMostRows);
        const auto line_ends = static_cast<size_t>(next - std::max<int64_t>(row, 1));
        count_text(line_ends);
        out.append(line_ends, '\n');
        row = next;
        column = tabs = 0;
      } else if (element.name == "c") {
        if (!element.attribute("r").empty()) column = std::max(column, column_of(element.attribute("r")));
        if (column >= kMostColumns) throw Error("a sheet has more columns than the limit of {}", kMostColumns);
        type = element.attribute("t");
        value.clear();
      }
    };
    xml_.read(member, open, [&](std::string_view name, const std::string& text) {
      note_phonetics(name, false);
      // A formula that was never calculated has no value, and is then refused as text. XlsxWriter gives it a 0.
      if (name == "f") value = '=' + text;
      const bool is_placeholder = awaits_calculation_ && value.starts_with('=') && text == "0";
      if (name == "v" && !is_placeholder && (!text.empty() || type == "str"))
        count_text((value = value_of(type, text)).size());
      if (name == "t" && !in_phonetics_) value += text;
      if (name != "c") return;
      if (!value.empty()) {
        count_text(column - tabs);
        out.append(column - std::exchange(tabs, column), '\t');
        for (char& c : value) c = is_space(c) ? ' ' : c;
        out += trim(value).starts_with('"') ? '"' + replaced(value, "\"", "\"\"") + '"' : value;
      }
      ++column;
    });
    out += '\n';
  }

  ZipArchive archive_;
  XmlReader xml_{archive_};
  std::vector<std::string> strings_;
  size_t text_size_ = 0;
  bool in_phonetics_ = false;
  bool awaits_calculation_ = false;
};

}  // namespace

bool is_zip(std::string_view start) { return start.starts_with("PK\x03\x04"); }

std::vector<Worksheet> read_workbook(Input& input) {
  try {
    std::string bytes;
    for (std::string_view chunk = input.next_chunk(); !chunk.empty(); chunk = input.next_chunk()) {
      if (bytes.append(chunk).size() > ZipArchive::kMaxBytes)
        throw Error("it is a zip archive that is larger than the limit of {} MiB", ZipArchive::kMaxBytes >> 20);
    }
    return WorkbookReader(std::move(bytes)).read();
  } catch (const Error& error) {
    throw Error("{}: {}", input.name(), input.failure().empty() ? error.what() : input.failure());
  }
}

}  // namespace convrig
