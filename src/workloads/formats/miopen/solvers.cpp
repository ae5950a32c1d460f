#include "workloads/formats/miopen/solvers.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "support/process/shell_words.h"

namespace convrig::formats::miopen {
namespace {

struct SwitchRow {
  const char* solvers;        // A shell pattern.
  std::string_view variable;  // After "MIOPEN_DEBUG_".
  std::string_view scope;
  std::string_view value = "0";
};

// What each solver's IsApplicable reads, in MIOpen of October 2024. The first row that matches counts.
constexpr SwitchRow kSwitchRows[] = {
    {"ConvAsm1x1U", "CONV_DIRECT_ASM_1X1U"},
    {"ConvAsm1x1UV2", "CONV_DIRECT_ASM_1X1UV2"},
    {"ConvAsm3x3U", "CONV_DIRECT_ASM_3X3U"},
    {"ConvAsm5x10u2v2[bf]1", "CONV_DIRECT_ASM_5X10U2V2", "both ConvAsm5x10u2v2 solvers"},
    {"ConvAsm7x7c3h224w224k64u2v2p3q3f1", "CONV_DIRECT_ASM_7X7C3H224W224"},
    {"ConvAsmBwdWrW1x1", "CONV_DIRECT_ASM_WRW1X1"},
    {"ConvAsmBwdWrW3x3", "CONV_DIRECT_ASM_WRW3X3"},
    {"ConvDirectNaiveConvBwd", "CONV_DIRECT_NAIVE_CONV_BWD"},
    {"ConvDirectNaiveConvFwd", "CONV_DIRECT_NAIVE_CONV_FWD"},
    {"ConvDirectNaiveConvWrw", "CONV_DIRECT_NAIVE_CONV_WRW"},
    {"ConvOclBwdWrW1x1", "CONV_DIRECT_OCL_WRW1X1"},
    {"ConvOclBwdWrW2*", "CONV_DIRECT_OCL_WRW2", "every ConvOclBwdWrW2 solver"},
    {"ConvOclBwdWrW53", "CONV_DIRECT_OCL_WRW53"},
    {"ConvOclDirectFwd", "CONV_DIRECT_OCL_FWD"},
    {"ConvOclDirectFwd11x11", "CONV_DIRECT_OCL_FWD11X11"},
    {"ConvOclDirectFwd1x1", "CONV_DIRECT_OCL_FWD1X1"},
    {"ConvOclDirectFwdGen", "CONV_DIRECT_OCL_FWDGEN"},
    {"ConvAsmImplicitGemmGTCDynamicBwdXdlops", "CONV_IMPLICIT_GEMM_ASM_BWD_GTC_XDLOPS"},
    {"ConvAsmImplicitGemmGTCDynamicBwdXdlopsNHWC", "CONV_IMPLICIT_GEMM_ASM_BWD_GTC_XDLOPS_NHWC"},
    {"ConvAsmImplicitGemmGTCDynamicFwdDlopsNCHWC", "CONV_IMPLICIT_GEMM_ASM_FWD_GTC_DLOPS_NCHWC"},
    {"ConvAsmImplicitGemmGTCDynamicFwdXdlops", "CONV_IMPLICIT_GEMM_ASM_FWD_GTC_XDLOPS"},
    {"ConvAsmImplicitGemmGTCDynamicFwdXdlopsNHWC", "CONV_IMPLICIT_GEMM_ASM_FWD_GTC_XDLOPS_NHWC"},
    {"ConvAsmImplicitGemmGTCDynamicWrwXdlops", "CONV_IMPLICIT_GEMM_ASM_WRW_GTC_XDLOPS"},
    {"ConvAsmImplicitGemmGTCDynamicWrwXdlopsNHWC", "CONV_IMPLICIT_GEMM_ASM_WRW_GTC_XDLOPS_NHWC"},
    {"ConvAsmImplicitGemmV4R1DynamicBwd", "CONV_IMPLICIT_GEMM_ASM_BWD_V4R1"},
    {"ConvAsmImplicitGemmV4R1DynamicFwd", "CONV_IMPLICIT_GEMM_ASM_FWD_V4R1"},
    {"ConvAsmImplicitGemmV4R1DynamicFwd_1x1", "CONV_IMPLICIT_GEMM_ASM_FWD_V4R1_1X1"},
    {"ConvAsmImplicitGemmV4R1DynamicWrw", "CONV_IMPLICIT_GEMM_ASM_WRW_V4R1"},
    {"ConvHipImplicitGemmBwdDataV1R1", "CONV_IMPLICIT_GEMM_HIP_BWD_V1R1"},
    {"ConvHipImplicitGemmBwdDataV1R1Xdlops", "CONV_IMPLICIT_GEMM_HIP_BWD_V1R1_XDLOPS"},
    {"ConvHipImplicitGemmBwdDataV4R1", "CONV_IMPLICIT_GEMM_HIP_BWD_V4R1"},
    {"ConvHipImplicitGemmBwdDataV4R1Xdlops", "CONV_IMPLICIT_GEMM_HIP_BWD_V4R1_XDLOPS"},
    {"ConvHipImplicitGemmBwdXdlops", "CONV_IMPLICIT_GEMM_HIP_BWD_XDLOPS"},
    {"ConvHipImplicitGemmForwardV4R4Xdlops", "CONV_IMPLICIT_GEMM_HIP_FWD_V4R4_XDLOPS"},
    {"ConvHipImplicitGemmForwardV4R4Xdlops_Padded_Gemm", "CONV_IMPLICIT_GEMM_HIP_FWD_V4R4_PADDED_GEMM_XDLOPS"},
    {"ConvHipImplicitGemmForwardV4R5Xdlops", "CONV_IMPLICIT_GEMM_HIP_FWD_V4R5_XDLOPS"},
    {"ConvHipImplicitGemmFwdXdlops", "CONV_IMPLICIT_GEMM_HIP_FWD_XDLOPS"},
    {"ConvHipImplicitGemmV4R1Fwd", "CONV_IMPLICIT_GEMM_HIP_FWD_V4R1"},
    {"ConvHipImplicitGemmV4R1WrW", "CONV_IMPLICIT_GEMM_HIP_WRW_V4R1"},
    {"ConvHipImplicitGemmV4R4Fwd", "CONV_IMPLICIT_GEMM_HIP_FWD_V4R4"},
    {"ConvHipImplicitGemmV4R4WrW", "CONV_IMPLICIT_GEMM_HIP_WRW_V4R4"},
    {"ConvHipImplicitGemmWrwV4R4Xdlops", "CONV_IMPLICIT_GEMM_HIP_WRW_V4R4_XDLOPS"},
    {"ConvHipImplicitGemmWrwV4R4Xdlops_Padded_Gemm", "CONV_IMPLICIT_GEMM_HIP_WRW_V4R4_PADDED_GEMM_XDLOPS"},
    {"ConvHipImplicitGemm3DGroupBwdXdlops", "3D_CONV_IMPLICIT_GEMM_HIP_BWD_XDLOPS"},
    {"ConvHipImplicitGemm3DGroupFwdXdlops", "3D_CONV_IMPLICIT_GEMM_HIP_FWD_XDLOPS"},
    {"ConvHipImplicitGemm3DGroupWrwXdlops", "3D_CONV_IMPLICIT_GEMM_HIP_WRW_XDLOPS"},
    {"ConvHipImplicitGemmF16F8F16BwdXdlops", "F16F8F16_CONV_IMPLICIT_GEMM_HIP_BWD_XDLOPS"},
    {"ConvHipImplicitGemmF16F8F16FwdXdlops", "F16F8F16_CONV_IMPLICIT_GEMM_HIP_FWD_XDLOPS"},
    {"ConvHipImplicitGemmF16F8F16WrwXdlops", "F16F8F16_CONV_IMPLICIT_GEMM_HIP_WRW_XDLOPS"},
    {"ConvHipImplicitGemmGroupFwdXdlops", "GROUP_CONV_IMPLICIT_GEMM_HIP_FWD_XDLOPS"},
    {"ConvHipImplicitGemmGroupWrwXdlops", "GROUP_CONV_IMPLICIT_GEMM_HIP_WRW_XDLOPS"},
    {"ConvCkIgemmFwdV6r1DlopsNchw", "CONV_CK_IGEMM_FWD_V6R1_DLOPS_NCHW"},
    {"ConvMlirIgemmBwd", "CONV_MLIR_IGEMM_BWD"},
    {"ConvMlirIgemmBwdXdlops", "CONV_MLIR_IGEMM_BWD_XDLOPS"},
    {"ConvMlirIgemmFwd", "CONV_MLIR_IGEMM_FWD"},
    {"ConvMlirIgemmFwdXdlops", "CONV_MLIR_IGEMM_FWD_XDLOPS"},
    {"ConvMlirIgemmWrW", "CONV_MLIR_IGEMM_WRW"},
    {"ConvMlirIgemmWrWXdlops", "CONV_MLIR_IGEMM_WRW_XDLOPS"},
    {"ConvBinWinograd3x3U", "AMD_WINOGRAD_3X3"},
    {"ConvBinWinogradRxS", "AMD_WINOGRAD_RXS"},
    {"ConvBinWinogradRxSf2x3", "AMD_WINOGRAD_RXS_F2X3"},
    {"ConvBinWinogradRxSf2x3g1", "AMD_WINOGRAD_RXS_F2X3_G1"},
    {"ConvBinWinogradRxSf3x2", "AMD_WINOGRAD_RXS_F3X2"},
    {"ConvWinoFuryRxS<2-3>", "AMD_WINOGRAD_FURY_RXS_F2X3"},
    {"ConvWinograd3x3MultipassWrW<3-2>", "AMD_WINOGRAD_MPASS_F3X2"},
    {"ConvWinograd3x3MultipassWrW<3-3>", "AMD_WINOGRAD_MPASS_F3X3"},
    {"ConvWinograd3x3MultipassWrW<3-4>", "AMD_WINOGRAD_MPASS_F3X4"},
    {"ConvWinograd3x3MultipassWrW<3-5>", "AMD_WINOGRAD_MPASS_F3X5"},
    {"ConvWinograd3x3MultipassWrW<3-6>", "AMD_WINOGRAD_MPASS_F3X6"},
    {"ConvWinograd3x3MultipassWrW<5-3>", "AMD_WINOGRAD_MPASS_F5X3"},
    {"ConvWinograd3x3MultipassWrW<5-4>", "AMD_WINOGRAD_MPASS_F5X4"},
    {"ConvWinograd3x3MultipassWrW<*7-2*>", "AMD_WINOGRAD_MPASS_F7X2", "its three shapes of tile"},
    {"ConvWinograd3x3MultipassWrW<*7-3*>", "AMD_WINOGRAD_MPASS_F7X3", "its three shapes of tile"},
    {"ConvMPBidirectWinograd<2-3>", "AMD_MP_BD_WINOGRAD_F2X3"},
    {"ConvMPBidirectWinograd<3-3>", "AMD_MP_BD_WINOGRAD_F3X3"},
    {"ConvMPBidirectWinograd<4-3>", "AMD_MP_BD_WINOGRAD_F4X3"},
    {"ConvMPBidirectWinograd<5-3>", "AMD_MP_BD_WINOGRAD_F5X3"},
    {"ConvMPBidirectWinograd<6-3>", "AMD_MP_BD_WINOGRAD_F6X3"},
    {"ConvMPBidirectWinograd_xdlops<2-3>", "AMD_MP_BD_XDLOPS_WINOGRAD_F2X3"},
    {"ConvMPBidirectWinograd_xdlops<3-3>", "AMD_MP_BD_XDLOPS_WINOGRAD_F3X3"},
    {"ConvMPBidirectWinograd_xdlops<4-3>", "AMD_MP_BD_XDLOPS_WINOGRAD_F4X3"},
    {"ConvMPBidirectWinograd_xdlops<5-3>", "AMD_MP_BD_XDLOPS_WINOGRAD_F5X3"},
    {"ConvMPBidirectWinograd_xdlops<6-3>", "AMD_MP_BD_XDLOPS_WINOGRAD_F6X3"},
    {"fft", "CONV_FFT"},
    // MIOpen reads this one the other way round.
    {"ConvHipImplicitGemmGroupBwdXdlops", "CONV_IMPLICIT_GEMM_HIP_GROUP_BWD_XDLOPS", "", "1"},
    // The GEMM solvers have no variables of their own, and those of later solvers are not known.
    {"Gemm*", "CONV_GEMM", "every GEMM solver"},
    {"Conv*I*[Gg]emm*", "CONV_IMPLICIT_GEMM", "every implicit GEMM solver"},
    {"Conv*Wino*", "CONV_WINOGRAD", "every Winograd solver"},
};

}  // namespace

std::string forcing_prefix(std::string_view solver) {
  std::string prefix = fmt::format("{}=\"$(mktemp -d)\" {}={}", kUserDbVariable, kFindModeVariable, kFullFind);
  if (!solver.empty()) prefix += fmt::format(" {}={}", kOnlySolverVariable, process::shell_line({std::string(solver)}));
  return prefix;
}

bool SolverSwitch::turns_off(const std::string& solver) const { return ::fnmatch(solvers, solver.c_str(), 0) == 0; }

std::optional<SolverSwitch> switch_of(const std::string& solver) {
  for (const SwitchRow& row : kSwitchRows) {
    if (::fnmatch(row.solvers, solver.c_str(), 0) == 0)
      return SolverSwitch{fmt::format("MIOPEN_DEBUG_{}", row.variable), row.value, row.scope, row.solvers};
  }
  return std::nullopt;
}

}  // namespace convrig::formats::miopen
