#include "api/models.h"

namespace convrig::api {
namespace {

void check_session_options(const models::SessionOptions& session) {
  if (session.samples.model_path.empty())
    throw Error("--model-path is required: a sample, a .pt2 file, a tree of them, or a model's name");
  if (session.reference_dir.empty())
    throw Error("--reference-dir is required: the folder in which 'convrig reference' keeps the outputs");
  if (models::inert(session.log_prompt) != session.log_prompt) {
    throw Error("--log-prompt is {}, which GraphNet's tools would misread", in_quotes(session.log_prompt));
  }
}

}  // namespace

void reference(const ReferenceRequest& request, const std::function<void()>& ready, Messages& messages) {
  check_session_options(request.session);
  request.storage.open();  // It refuses sbatch's options without a job array.
  ready();
  models::make_references(request, messages);
}

slurm::JobId submit_reference(const ReferenceRequest& request, Messages& messages) {
  check_session_options(request.session);
  const models::Session checked(request.session, messages);
  models::prepare_reference_folder(request.session.reference_dir);
  return request.storage.submit(messages, request.session.reference_dir + "/slurm");
}

void target(const TargetRequest& request, const std::function<void()>& ready,
            const std::function<void(models::ModelResult)>& take, Messages& messages) {
  check_session_options(request.session);
  const std::unique_ptr<store::Store> store = request.storage.open();
  ready();
  models::check_target(request, store.get(), messages, take);
  if (store) store->flush();
}

slurm::JobId submit_target(const TargetRequest& request, Messages& messages) {
  check_session_options(request.session);
  const models::Session checked(request.session, messages);
  return request.storage.submit(messages);
}

}  // namespace convrig::api
