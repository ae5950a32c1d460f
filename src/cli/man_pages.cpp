#include <fmt/core.h>

#include "cli/manual.h"
#include "support/text.h"

namespace convrig::cli {
namespace {

constexpr const char* kSharedSections = R"(.SH EXIT STATUS
.TP
.B 0
Everything asked for was done, and nothing was wrong.
.TP
.B 1
A wrong result, or a regression in \fBcompare\fR. This wins over 3.
.TP
.B 2
Bad usage, or a source that cannot be read or holds no convolution.
.TP
.B 3
Finished, but something was left out, and is named on stderr.
.PP
\fBcapture \-\- \fIPROGRAM\fR exits as the program did.
.SH ENVIRONMENT
.TP
.B CONVRIG_PYTHON
The default of \fB\-\-python\fR.
.TP
.B OMP_NUM_THREADS
How many cores CPU kernels use.
.SH FILES
.TP
.I ~/.cache/convrig/
Each device's measured peak rates, and compiled native kernels. It may be deleted, and \fBXDG_CACHE_HOME\fR moves it.
.SH SEE ALSO
The manual: \fIshare/doc/convrig/README.md\fR, under the folder that holds \fIbin/convrig\fR.
)";

// A line that began with a dot or an apostrophe would be a request; \& is nothing, and prevents that.
std::string roff(std::string_view text) { return "\\&" + escaped(text, "\\-"); }

std::string page_head(const std::string& name, std::string_view summary, const std::string& synopsis) {
  return fmt::format(".TH {} 1 \"\" \"convrig {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n",
                     to_upper(name), CONVRIG_VERSION, name, escaped(summary, "\\-"), synopsis);
}

std::string option_paragraph(const OptionInfo& option) {
  const std::string value = option.placeholder.empty() ? "" : fmt::format(" \\fI{}\\fR", roff(option.placeholder));
  return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(join(option.names, ", ")), value, roff(option.help));
}

}  // namespace

std::string main_man_page(const Manual& manual) {
  std::string page = page_head("convrig", kPurpose, R"(\fBconvrig\fR \fICOMMAND\fR [\fIOPTIONS\fR])");
  page +=
      ".SH DESCRIPTION\nconvrig tells you which convolutions a model runs, how fast each can run on your device, and "
      "whether the result is right.\nResults go to stdout; progress, warnings and summaries go to stderr.\n"
      ".SH COMMANDS\n";
  for (const CommandInfo& command : manual) {
    page += fmt::format(".TP\n.BR convrig\\-{} (1)\n{}:\n.br\n.B {}\n", command.entry.name, roff(command.entry.summary),
                        roff(command.entry.example));
  }
  return page + kSharedSections;
}

std::string man_page(const CommandInfo& command) {
  std::string synopsis = fmt::format(R"(\fBconvrig {}\fR [\fIOPTIONS\fR])", command.entry.name);
  std::string options;
  std::string heading = "Options";
  for (const OptionInfo& option : command.options) {
    if (option.is_positional()) synopsis += fmt::format(R"( [\fI{}\fR...])", option.names.front());
    if (option.heading != heading) options += fmt::format(".SS {}\n", roff(heading = option.heading));
    options += option_paragraph(option);
  }
  return fmt::format("{}.SH OPTIONS\n{}.SH EXAMPLE\n{}\n.SH SEE ALSO\n.BR convrig (1)\n",
                     page_head(fmt::format("convrig-{}", command.entry.name), command.entry.summary, synopsis), options,
                     roff(command.entry.example));
}

}  // namespace convrig::cli
