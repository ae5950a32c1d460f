#include "models/stored/pickle.h"

#include <bit>
#include <unordered_map>

#include "models/stored/byte_reader.h"
#include "support/text.h"

namespace convrig::models {
namespace {

[[noreturn]] void refuse_structure() { throw Refusal("its pickle does not have the expected structure"); }

}  // namespace

const Pickled& Pickled::at(size_t index) const {
  if (index >= items.size()) refuse_structure();
  return *items[index];
}

int64_t Pickled::as_integer() const {
  if (kind != Kind::integer && kind != Kind::boolean) refuse_structure();
  return integer;
}

std::string_view Pickled::as_text() const {
  if (kind != Kind::text) refuse_structure();
  return text;
}

std::vector<int64_t> Pickled::as_integers() const {
  if (kind != Kind::sequence) refuse_structure();
  std::vector<int64_t> integers;
  integers.reserve(items.size());
  for (const Pickled* item : items) integers.push_back(item->as_integer());
  return integers;
}

// The opcodes and their names are those of Python's pickletools.
class Pickle::Machine {
 public:
  Machine(Pickle& pickle, std::string_view bytes, bool (*allowed)(std::string_view))
      : pickle_(pickle), in_(bytes), allowed_(allowed) {}

  const Pickled* run() {
    for (uint8_t opcode = 0; (opcode = in_.number<uint8_t>()) != '.';) {
      if (!push_plain_value(opcode) && !build_value(opcode) && !keep_books(opcode)) {
        throw Refusal("it is no pickle of plain data (opcode {:#04x})", opcode);
      }
    }
    return pop();
  }

 private:
  using Kind = Pickled::Kind;
  using Items = std::vector<const Pickled*>;

  bool push_plain_value(uint8_t opcode) {
    switch (opcode) {
      case 'N':  // NONE
        return push({});
      case 0x88:  // NEWTRUE
      case 0x89:  // NEWFALSE
        return push({.kind = Kind::boolean, .integer = opcode == 0x88 ? 1 : 0});
      case 'K':  // BININT1
        return push({.kind = Kind::integer, .integer = in_.number<uint8_t>()});
      case 'M':  // BININT2
        return push({.kind = Kind::integer, .integer = in_.number<uint16_t>()});
      case 'J':  // BININT
        return push({.kind = Kind::integer, .integer = in_.number<int32_t>()});
      case 0x8a:  // LONG1
        return push({.kind = Kind::integer, .integer = long_integer(in_.take(in_.number<uint8_t>()))});
      case 'G':  // BINFLOAT
        return push({.kind = Kind::real, .real = std::bit_cast<double>(__builtin_bswap64(in_.number<uint64_t>()))});
      case 0x8c:  // SHORT_BINUNICODE
        return push_sized<uint8_t>(Kind::text);
      case 'X':  // BINUNICODE
        return push_sized<uint32_t>(Kind::text);
      case 'C':  // SHORT_BINBYTES
        return push_sized<uint8_t>(Kind::bytes);
      case 'B':  // BINBYTES
        return push_sized<uint32_t>(Kind::bytes);
      case 0x8e:  // BINBYTES8
      case 0x96:  // BYTEARRAY8
        return push_sized<uint64_t>(Kind::bytes);
      case ')':  // EMPTY_TUPLE
      case ']':  // EMPTY_LIST
        return push({.kind = Kind::sequence});
      case '}':  // EMPTY_DICT
        return push({.kind = Kind::dict});
      default:
        return false;
    }
  }

  bool build_value(uint8_t opcode) {
    switch (opcode) {
      case 't':  // TUPLE
        return push({.kind = Kind::sequence, .items = pop_to_mark()});
      case 0x85:  // TUPLE1
      case 0x86:  // TUPLE2
      case 0x87:  // TUPLE3
        return push({.kind = Kind::sequence, .items = pop_last(opcode - 0x84U)});
      case 'a':  // APPEND
        return extend(&Pickled::items, pop_last(1));
      case 'e':  // APPENDS
        return extend(&Pickled::items, pop_to_mark());
      case 's':  // SETITEM
        return extend(&Pickled::entries, pop_last(2));
      case 'u':  // SETITEMS
        return extend(&Pickled::entries, pop_to_mark());
      case 'c': {  // GLOBAL
        const std::string_view module = in_.line();
        return push_global(module, in_.line());
      }
      case 0x93: {  // STACK_GLOBAL
        const Items parts = pop_last(2);
        return push_global(parts[0]->as_text(), parts[1]->as_text());
      }
      case 'R': {  // REDUCE
        const Items parts = pop_last(2);
        if (parts[0]->kind != Kind::global) refuse_structure();
        return push({.kind = Kind::call, .text = parts[0]->text, .items = parts[1]->items});
      }
      case 'b': {  // BUILD
        const Pickled* state = pop();
        top()->state = state;
        return true;
      }
      case 'Q':  // BINPERSID
        return push({.kind = Kind::persistent, .items = pop()->items});
      default:
        return false;
    }
  }

  bool keep_books(uint8_t opcode) {
    switch (opcode) {
      case 0x80:  // PROTO
      case 0x95:  // FRAME
        in_.take(opcode == 0x80 ? 1 : 8);
        return true;
      case 0x98:  // READONLY_BUFFER
        return true;
      case '(':  // MARK
        marks_.push_back(stack_.size());
        return true;
      case 0x94:  // MEMOIZE
        memo_.insert_or_assign(static_cast<uint32_t>(memo_.size()), top());
        return true;
      case 'q':  // BINPUT
      case 'r':  // LONG_BINPUT
        memo_[opcode == 'q' ? in_.number<uint8_t>() : in_.number<uint32_t>()] = top();
        return true;
      case 'h':    // BINGET
      case 'j': {  // LONG_BINGET
        const auto found = memo_.find(opcode == 'h' ? in_.number<uint8_t>() : in_.number<uint32_t>());
        if (found == memo_.end()) refuse_structure();
        stack_.push_back(found->second);
        return true;
      }
      default:
        return false;
    }
  }

  static int64_t long_integer(std::string_view bytes) {
    if (bytes.size() > sizeof(int64_t)) throw Refusal("it holds an integer of more than 64 bits");
    int64_t value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  bool push(Pickled value) {
    stack_.push_back(&pickle_.values_.emplace_back(std::move(value)));
    return true;
  }

  template <typename Size>
  bool push_sized(Kind kind) {
    return push({.kind = kind, .text = in_.take(in_.number<Size>())});
  }

  bool push_global(std::string_view module, std::string_view name) {
    const std::string& global = pickle_.names_.emplace_back(fmt::format("{}.{}", module, name));
    if (global == "torch._utils._rebuild_tensor_v3") {
      throw Refusal("it holds a tensor of a dtype that is not compared, such as uint16 or float8");
    }
    if (!allowed_(global)) throw Refusal("its pickle asks for {}, and no code in a pickle is run", in_quotes(global));
    return push({.kind = Kind::global, .text = global});
  }

  bool extend(Items Pickled::*part, const Items& more) {
    Items& items = top()->*part;
    items.insert(items.end(), more.begin(), more.end());
    return true;
  }

  Pickled* top() {
    if (stack_.empty()) refuse_structure();
    return stack_.back();
  }

  const Pickled* pop() { return pop_last(1)[0]; }

  Items pop_last(size_t count) {
    if (count > stack_.size()) refuse_structure();
    Items last(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return last;
  }

  Items pop_to_mark() {
    if (marks_.empty()) refuse_structure();
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop_last(count);
  }

  Pickle& pickle_;
  ByteReader in_;
  bool (*allowed_)(std::string_view);
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint32_t, Pickled*> memo_;
};

Pickle::Pickle(std::string_view bytes, bool (*allowed)(std::string_view)) {
  root_ = Machine(*this, bytes, allowed).run();
}

}  // namespace convrig::models
