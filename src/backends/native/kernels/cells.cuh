// ---- Cells, and how they are made from a tensor of any layout. tf32 is rounded on the way. ----

// The 16 bytes of neighbouring channels of one pixel, as the tensor cores take them.
using Cell = Bits<16>;
constexpr int kCellLanes = 16 / sizeof(Element);

struct Place {
  Index offset;
  bool inside;
};

// kCount neighbouring elements at a time, from wherever `place_of` says, with zeros for those outside.
template <int kCount, typename PlaceOf>
__device__ __forceinline__ Cell gathered(const Element* tensor, const PlaceOf& place_of) {
  Cell cell{};
#pragma unroll
  for (int i = 0; i < kCellLanes; i += kCount) {
    const Place place = place_of(i);
    const Pack<kCount> pack = read_or_zero<kCount>(tensor + place.offset, place.inside);
    if constexpr (sizeof pack == 2) {
      cell.word[i / 2] |= Word{pack.word[0]} << i % 2 * 16;
    } else {
#pragma unroll
      for (int word = 0; word < sizeof pack / 4; ++word) cell.word[i * sizeof(Element) / 4 + word] = pack.word[word];
    }
  }
  if constexpr (sizeof(Element) == 4) {
#pragma unroll
    for (Word& word : cell.word) word = rounded_to_tf32(word);
  }
  return cell;
}

// A thread reads a vector of neighbouring pixels for each lane of a cell, and transposes them.
template <int kPixels>
struct Patch {
  Pack<kPixels> lanes[kCellLanes];

  __device__ Cell cell(int pixel) const {
    Cell cell;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if constexpr (sizeof(Element) == 4) {
        cell.word[i] = rounded_to_tf32(lanes[i].word[pixel]);
      } else {
        cell.word[i] = __byte_perm(lanes[2 * i].word[pixel / 2], lanes[2 * i + 1].word[pixel / 2],
                                   pixel % 2 == 0 ? 0x5410 : 0x7632);
      }
    }
    return cell;
  }
};

// As multiply, for two cells of lanes of any type.
__device__ __forceinline__ void multiply_cells(float (&sums)[4], const Word* a, const Word* b) {
  if constexpr (sizeof(Element) == 4) {
    multiply_tf32(sums, a, b);
  } else {
    multiply<16>(sums, a, b);
  }
}
