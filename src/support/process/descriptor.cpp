#include "support/process/descriptor.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

namespace convrig::process {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  const Descriptor replaced(std::exchange(number_, std::exchange(other.number_, -1)));
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

std::pair<Descriptor, Descriptor> open_socket() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open a socket");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor open_null() { return Descriptor(::open("/dev/null", O_RDWR | O_CLOEXEC)); }

}  // namespace convrig::process
